//! What the emitter writes. This needs no LLVM.

use crate::{SMALL, catalogue, changed};
use itertools::Itertools;
use lanespec::check::{Selection, check};
use lanespec::emit::filecheck::{CONFIGURATION, emit};
use lanespec::source::Sources;

#[test]
fn the_small_spec_gives_these_tests() {
    let spec = changed(r#", ("u", u16, u32)"#, "");
    let spec = spec.replace("0..8", "0..1").replace("0..16", "0..2");
    let files = emit(&catalogue(&spec));
    for project in ["clang", "llvm"] {
        let own = files.iter().filter(|file| file.0.starts_with(project));
        insta::assert_snapshot!(
            project,
            own.map(|(path, text)| format!("==> {path}\n{text}")).join("\n")
        );
    }
}

#[test]
fn an_op_changes_only_the_files_of_its_family_and_the_suite_stays_small() {
    let mut catalogue = check(&Sources::built_in(), &Selection::default()).unwrap();
    let whole = emit(&catalogue);
    assert!(whole.values().map(String::len).sum::<usize>() < 7_000_000);

    let family = format!("from spec/{}.", catalogue.ops.remove(0).origin.file);
    let fewer = emit(&catalogue);
    let differing =
        whole.iter().filter(|(path, text)| fewer.get(*path) != Some(text)).collect_vec();
    assert!(!differing.is_empty());
    for (path, text) in differing {
        assert!(text.lines().next().unwrap().contains(&family), "{path} changed");
    }
    assert_eq!(whole[CONFIGURATION], fewer[CONFIGURATION]);
}

#[test]
fn a_fault_that_was_fixed_leaves_no_trace() {
    let fixed = changed(
        "checked assembler: cbsz",
        "checked assembler: cbsz\n  fault llc: \"old\", fixed: 20",
    );
    assert_eq!(emit(&catalogue(&fixed)), emit(&catalogue(SMALL)));
}
