//! Dot products from hardware and from MMA-Sim, each through its op's own layout.

use crate::{assert_lines_pass, common, op, read, table};
use lanespec::model::Level;
use lanespec::vectors::Dot;

/// `tcgen05` has no op. This one has its model and its formats.
const LIKE_TCGEN05: (&str, &str) = ("llvm.nvvm.mma.m16n8k32.row.col.f32.e4m3.e5m2.f32", "sm_120");

/// Runs every file of one folder, and requires that its op claims at least this evidence.
fn folder_passes(name: &str, least: Level) {
    let Some(folder) = common::shared("vectors/dot") else { return };
    let listing = read(&folder.join("ops.tsv"));
    let rows: Vec<_> =
        table(&listing).into_iter().filter(|row| row["file"].starts_with(name)).collect();
    let files = folder.join(name).read_dir().expect("a folder").flatten();
    let files = files.filter(|file| file.path().extension().is_some_and(|own| own == "txt"));
    assert_eq!(rows.len(), files.count(), "ops.tsv names every file");
    for row in rows {
        let (name, target) =
            if row["op"] == "-" { LIKE_TCGEN05 } else { (row["op"], row["target"]) };
        let (instance, setting) = op(name, target, None, &[]);
        let dot = Dot::new(instance, &setting).expect("the op is a dot product");
        assert_lines_pass(&dot, &read(&folder.join(row["file"])), row["file"]);
        assert!(instance.evidence.level() >= least, "{name} on {target} is at least `{least}`");
    }
}

#[test]
fn measured_vectors_pass() {
    folder_passes("hardware", Level::Hardware);
}

#[test]
fn modelled_vectors_pass() {
    folder_passes("model", Level::Model);
}
