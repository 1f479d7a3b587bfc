//! The crate as `cargo package` makes it, and how the manual installs it.

use std::path::Path;
use std::process::Command;

use crate::support::{files, finish};

#[test]
fn it_holds_all_that_its_pages_link_to() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args([
            "package",
            "--list",
            "--allow-dirty",
            "--offline",
            "--locked",
        ])
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    let list = finish(cargo, "").exits(0).stdout;
    let holds = |path: &Path| list.lines().any(|line| Path::new(line) == path);
    assert!(holds("Cargo.lock".as_ref()));
    for (folder, pages) in [("", files(".", "md")), ("docs", files("docs", "md"))] {
        for (page, text) in pages {
            for link in text.split("](").skip(1) {
                let file = link.split([')', '#']).next().unwrap();
                let is_local = !file.is_empty() && !file.contains("://");
                assert!(
                    !is_local || holds(&Path::new(folder).join(file)),
                    "{page}: {file}"
                );
            }
        }
    }
}

#[test]
fn every_install_command_keeps_to_the_lock_file() {
    let pages = [files(".", "md"), files("docs", "md")].concat();
    let flags = pages
        .iter()
        .flat_map(|(_, text)| text.split("cargo install ").skip(1));
    let first_flags = Vec::from_iter(flags.filter_map(|rest| rest.split(' ').next()));
    assert!(!first_flags.is_empty());
    assert!(
        first_flags.iter().all(|&flag| flag == "--locked"),
        "{first_flags:?}"
    );
}
