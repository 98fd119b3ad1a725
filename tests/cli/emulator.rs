//! The text of the generated emulator. tests/emulator judges what it computes.

use crate::{Folder, common};

#[test]
fn the_emulators_source() {
    let spec = std::fs::read_to_string(common::root().join("tests/fixtures/small.lane")).unwrap();
    let folder = Folder::with_spec(&spec);
    folder.run("gen --emit rust").ok();
    let files = [
        ("manifest", "Cargo.toml"),
        ("root", "src/lib.rs"),
        ("ops", "src/families/ops/mod.rs"),
        ("parts", "src/families/ops/parts.rs"),
        ("kernels", "src/kernels.rs"),
    ];
    for (name, path) in files {
        insta::assert_snapshot!(name, folder.read(&format!("generated/rust/{path}")));
    }
}
