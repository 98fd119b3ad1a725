//! Runs the frozen command lines. Each of the other programs says what runs it.

#[path = "../common/mod.rs"]
mod common;

use std::path::Path;
use std::process::Command;

#[test]
fn every_released_command_and_flag_works() {
    let (Some(llvm), folder) = (common::llvm(), tempfile::tempdir().unwrap()) else { return };
    let programs = Path::new(env!("CARGO_BIN_EXE_lanespec")).parent().unwrap().display();
    let output = Command::new("bash")
        .args([common::root().join("tests/compat/programs/commands.sh"), llvm.root])
        .env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()))
        .env("LANESPEC_CACHE", common::kernel_cache())
        .current_dir(&folder)
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|own| String::from_utf8_lossy(own));
    assert!(output.status.success(), "{stdout}{stderr}");
}
