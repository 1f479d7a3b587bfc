//! Fingerprints the source, so that workers can tell two builds of one version apart.

use std::path::Path;
use std::{env, fs, io};

/// What decides how a build simulates.
const INPUTS: [&str; 2] = ["src", "Cargo.lock"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_NATS").is_some() {
        for input in INPUTS.iter().filter(|input| Path::new(input).exists()) {
            println!("cargo::rerun-if-changed={input}");
        }
        let source = fingerprint(Path::new("."))?;
        println!("cargo::rustc-env=PARLOR_SOURCE={source:016x}");
    }
    Ok(())
}

/// The same on every platform, in any folder, and with either kind of line ending.
pub fn fingerprint(package: &Path) -> io::Result<u64> {
    let mut text = Vec::new();
    for input in INPUTS {
        gather(&package.join(input), &mut text)?;
    }
    // FNV-1a. The standard library's hash may change with the compiler.
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let bytes = text.into_iter().filter(|&byte| byte != b'\r');
    Ok(bytes.fold(0xcbf2_9ce4_8422_2325, mix))
}

/// Appends the code at or under `path`, in order of name.
fn gather(path: &Path, text: &mut Vec<u8>) -> io::Result<()> {
    if path.is_dir() {
        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        for entry in entries {
            gather(&entry, text)?;
        }
    } else if path.is_file()
        && path
            .extension()
            .is_some_and(|it| it == "rs" || it == "lock")
    {
        text.extend(fs::read(path)?);
    }
    Ok(())
}
