//! The catalogue is whole, and says what each op rests on.

use crate::{CATALOGUE, common, read, table};
use lanespec::model::Level;
use std::collections::HashMap;

#[test]
fn every_row_is_on_its_chip_behind_its_gate() {
    let Some(path) = common::shared("llvm/inventory.tsv") else { return };
    let mut gates = HashMap::<_, Vec<_>>::new();
    for (target, instance) in CATALOGUE.ops.iter().flat_map(|op| &op.instances) {
        for name in instance.spelling.names() {
            let gate = instance.spelling.gate.join(",");
            gates.entry((name, target.name.as_str())).or_default().push(gate);
        }
    }
    let text = read(&path);
    let is_wrong = |row: &&HashMap<&str, &str>| {
        let found = gates.get(&(row["name"], row["arch"]));
        !found.is_some_and(|gates| gates.iter().any(|gate| gate == row["target_features"]))
    };
    let rows = table(&text);
    let wrong: Vec<_> = rows.iter().filter(is_wrong).collect();
    assert!(wrong.is_empty(), "missing, or behind another gate: {wrong:#?}");
}

#[test]
fn every_op_has_a_meaning_an_example_and_a_source() {
    for op in &CATALOGUE.ops {
        assert!(!op.doc.is_empty(), "{} has no doc comment", op.name);
        for (target, instance) in &op.instances {
            let place = format!("{} on {}", op.name, target.name);
            assert!(instance.semantics.is_some(), "{place} is a signature only");
            assert!(!instance.examples.is_empty(), "{place} has no example");
            for rating in [&instance.evidence, &instance.layout_evidence] {
                assert!(rating.level() > Level::None, "{place} has no evidence");
                let is_unstated =
                    rating.sources().iter().any(|own| own.source.contains("cites no"));
                assert!(!is_unstated, "{place} cites no source");
            }
        }
    }
}
