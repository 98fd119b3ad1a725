//! What the integration tests share.
#![allow(dead_code, reason = "each test program uses a part of this")]

mod skip;

pub use skip::skip;
use std::path::{Path, PathBuf};

/// The root of the checkout.
pub fn root() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.ancestors().find(|folder| folder.join("codegen").is_dir()).expect("a checkout")
}

/// A path in the reference material beside the checkout, or a loud skip.
pub fn shared(path: &str) -> Option<PathBuf> {
    let shared = root().join("../shared");
    if !shared.is_dir() {
        skip("the reference material is not in ../shared");
    }
    shared.is_dir().then(|| shared.join(path))
}

/// The reference version of LLVM, or a loud skip.
pub fn llvm() -> Option<lanespec::llvm::Llvm> {
    let version = lanespec::llvm::REFERENCE_VERSION;
    let found = lanespec::llvm::Llvm::find(None).ok().filter(|llvm| llvm.version == version);
    if found.is_none() {
        skip(&format!("LLVM {version} is not installed"));
    }
    found
}

/// Where all tests of `lanespec cc` keep its support libraries, so that each is built once.
pub fn kernel_cache() -> PathBuf {
    root().join("target/tmp/cc")
}

/// The seeds of a fuzzing test. `LANESPEC_ROUNDS` multiplies them, and `LANESPEC_SEED` is the first.
pub fn fuzzing(count: u64) -> std::ops::Range<u64> {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let first = number("LANESPEC_SEED", 0);
    first..first + count * number("LANESPEC_ROUNDS", 1)
}
