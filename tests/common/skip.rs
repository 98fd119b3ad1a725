//! Apart from the rest, for a package whose tests do not link the generator.

use std::io::Write;

/// Says that a test cannot run, where the harness does not hide it. Under `.ci/run` it fails.
pub fn skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    assert!(std::env::var_os("LANESPEC_NO_SKIP").is_none(), "{test} may not be skipped: {reason}");
    writeln!(std::io::stderr(), "SKIPPED {test}: {reason}").expect("standard error is open");
}
