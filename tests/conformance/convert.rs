//! AMD's conversions.

use crate::{assert_lines_pass, common, op, read, table};
use lanespec::vectors::Calls;

#[test]
fn modelled_vectors_pass() {
    let Some(folder) = common::shared("vectors/convert") else { return };
    let paths = folder.read_dir().expect("a folder").flatten().map(|file| file.path());
    let paths: Vec<_> = paths.filter(|path| path.extension() == Some("txt".as_ref())).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let text = read(&path);
        let title: Vec<_> = text.splitn(5, [' ', ',']).collect();
        let ["#", builtin, "on", target, _] = title[..] else {
            panic!("{} does not start with its builtin and chip", path.display())
        };
        assert_lines_pass(&Calls(op(builtin, target, None, &[]).0), &text, builtin);
    }
}

/// The other rows need a MODE that the emulator does not model.
#[test]
fn results_measured_in_the_default_mode_pass() {
    let Some(path) = common::shared("vectors/convert/measured.tsv") else { return };
    let text = read(&path);
    let rows: Vec<_> = table(&text).into_iter().filter(|row| row["mode"] == "default").collect();
    assert!(!rows.is_empty());
    for row in rows {
        let (instance, _) = op(row["builtin"], row["target"], None, &[]);
        assert_lines_pass(&Calls(instance), row["call"], row["builtin"]);
    }
}
