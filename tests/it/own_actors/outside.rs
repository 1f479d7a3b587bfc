//! A crate outside the tree, built against the package that would be published.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{Finished, finish};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Builds are kept under the project's `target`, so that only the first takes long.
fn cargo(folder: &Path, args: &[&str]) -> Finished {
    let mut cargo = Command::new(env!("CARGO"));
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside");
    cargo
        .arg("--offline")
        .args(args)
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", target);
    finish(cargo, "")
}

#[test]
#[ignore = "builds parlor a second time"]
fn the_tutorial_builds_and_runs_against_the_package() {
    let (project, home) = (
        Path::new(env!("CARGO_MANIFEST_DIR")),
        tempfile::tempdir().unwrap(),
    );
    cargo(
        project,
        &["package", "--no-verify", "--allow-dirty", "--locked"],
    )
    .exits(0);
    let package = format!(
        "{}/outside/package/parlor-{VERSION}.crate",
        env!("CARGO_TARGET_TMPDIR")
    );
    let mut tar = Command::new("tar");
    tar.args(["-xzmf", &package]).current_dir(&home);
    finish(tar, "").exits(0);

    let own = home.path().join("counter");
    fs::create_dir_all(own.join("src/scenarios/counter")).unwrap();
    for (from, to) in [
        ("Cargo.lock", "Cargo.lock"),
        ("examples/counter.rs", "src/main.rs"),
        (
            "examples/scenarios/counter/crash.toml",
            "src/scenarios/counter/crash.toml",
        ),
    ] {
        fs::copy(project.join(from), own.join(to)).unwrap();
    }
    let manifest = format!(
        "package = {{ name = 'counter', edition = '2024' }}
        profile.dev.debug = false
        [dependencies]
        parlor.path = '../parlor-{VERSION}'
        schemars = '1'
        serde = {{ version = '1', features = ['derive'] }}"
    );
    fs::write(own.join("Cargo.toml"), manifest).unwrap();

    let counter = |args: &[&str]| cargo(&own, &[&["run", "--quiet", "--"], args].concat());
    fs::write(
        own.join("crash.toml"),
        counter(&["example", "crash"]).exits(0).stdout,
    )
    .unwrap();
    let sweep = ["sweep", "crash.toml", "--seeds", "0..40"];
    counter(&sweep).exits(0);
    let hasty = counter(&[&sweep[..], &["--set", "model.hasty=true"]].concat()).exits(1);
    assert!(
        hasty.stdout.contains("nothing-lost") && hasty.stdout.contains("counter shrink crash.toml")
    );
}
