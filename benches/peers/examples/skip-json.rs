//! Skips through a JSON file with serde_json and keeps nothing: the least that an importer must do.
//!
//! It streams the file, unless `--slice` has it read all of it into memory first.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::PathBuf;

use peers::Fallible;
use serde::de::IgnoredAny;

const BUFFER_BYTES: usize = 64 * 1024;

fn main() -> Fallible {
    let mut args = pico_args::Arguments::from_env();
    let as_slice = args.contains("--slice");
    let path: PathBuf = args.free_from_str()?;
    peers::refuse_rest(args)?;

    let IgnoredAny = if as_slice {
        serde_json::from_slice(&fs::read(path)?)?
    } else {
        serde_json::from_reader(BufReader::with_capacity(BUFFER_BYTES, File::open(path)?))?
    };
    Ok(())
}
