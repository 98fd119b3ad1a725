//! Mutants of the catalogue, held against its examples, its lit tests and the reference material.

use crate::{CATALOGUE, Fact, common, layout, read, rules, sdwa, table};
use itertools::Itertools;
use lanespec::check::{Selection, check};
use lanespec::lookup;
use lanespec::model::{Instance, Op};
use lanespec::mutate::{self, Fate, Judge, Mutant, Score};
use lanespec::vectors::{self, Calls, Dot, Notation, Subject};
use std::collections::HashMap;
use std::path::Path;

/// Survivors among the five first families, each with the reason why nothing can tell it apart.
const EQUIVALENT: &[(&str, &str)] = &[
    (
        "in stochastic: `trunc(magnitude + scale(seed >> 32 - extra, grid - extra), grid)` -> `floor(magnitude + scale(seed >> 32 - extra, grid - extra), grid)`",
        "the number is never negative",
    ),
    (
        "in narrowed: `round(with_sign_of(x, F.max if is_nan(magnitude) else magnitude), F)` -> `saturate(with_sign_of(x, F.max if is_nan(magnitude) else magnitude), F)`",
        "rounding saturates in a format with no infinity and no NaN",
    ),
    ("in {form.stem}_sdwa: `x, y` -> `y, x`", "sums and products commute"),
    ("in {stem}_{T}_sdwa: `x, y` -> `y, x`", "sums and products commute"),
    ("in mul_{form.spelt}: `a, b` -> `b, a`", "products commute"),
    ("in mul_v{N}{form.spelt}: `a, b` -> `b, a`", "products commute"),
];

/// An SDWA instruction always prints its four selects, so a pattern that expects one states them.
fn states_its_selects(op: &Op) -> bool {
    let cases = op.instances.iter().flat_map(|(_, instance)| &instance.spelling.cases);
    let selected = cases.flat_map(|case| &case.instructions).filter(|own| own.operands.is_empty());
    selected.filter(|own| own.mnemonic.ends_with("_sdwa")).all(|own| {
        let selects = ["dst_sel:", "dst_unused:", "src0_sel:", "src1_sel:"];
        selects.iter().all(|select| own.modifiers.iter().any(|text| text.contains(select)))
    })
}

#[test]
fn patterns_state_the_selects_of_their_instructions() {
    assert!(CATALOGUE.ops.iter().all(states_its_selects));
}

fn passes(subject: &dyn Subject, text: &str) -> bool {
    // A mutant mostly fails at once.
    let start = text.lines().take(40).join("\n");
    [&start, text].iter().all(|lines| {
        let tally =
            vectors::compare(subject, Notation::Hex, lines.as_bytes(), &mut std::io::sink());
        tally.is_ok_and(|tally| tally.failed == 0)
    })
}

fn facts(folder: &Path) -> Vec<Fact> {
    let mut facts = layout::facts(&folder.join("layout"));
    facts.extend(rules::facts(folder));
    let mut add = |name: &str, chip: &str, holds| {
        facts.push(Fact {
            name: name.into(),
            chip: chip.into(),
            wave: None,
            source: "its vectors".into(),
            holds,
        })
    };
    for row in table(&read(&folder.join("dot/ops.tsv"))).into_iter().filter(|row| row["op"] != "-")
    {
        let (text, name) = (read(&folder.join("dot").join(row["file"])), row["op"].to_owned());
        let holds = move |op: &Instance| {
            lookup::setting(op, &name, &[])
                .is_ok_and(|setting| Dot::new(op, &setting).is_ok_and(|dot| passes(&dot, &text)))
        };
        add(row["op"], row["target"], Box::new(holds));
    }
    let paths = folder.join("convert").read_dir().unwrap().flatten().map(|file| file.path());
    for text in
        paths.filter(|path| path.extension() == Some("txt".as_ref())).map(|path| read(&path))
    {
        let title = text.splitn(5, [' ', ',']).map(str::to_owned).collect_vec();
        add(&title[1], &title[3], Box::new(move |op| passes(&Calls(op), &text)));
    }
    facts
}

/// The survivors among so many mutants of these ops, or of all.
fn survivors(ops: Option<Vec<String>>, count: usize) -> Option<Vec<String>> {
    let folder = common::shared("vectors")?;
    let llvm = common::llvm()?;
    let sources = lanespec::load::spec(&[common::root().join("spec")]).unwrap();
    let catalogue = check(&sources, &Selection { ops, ..Selection::default() }).unwrap();
    let mut by_op = HashMap::<&str, Vec<Fact>>::new();
    for fact in facts(&folder) {
        let found = lookup::single(
            lookup::named(&CATALOGUE.ops, &fact.name, &fact.chip),
            &fact.name,
            fact.wave,
        );
        by_op.entry(&found.unwrap().0.name).or_default().push(fact);
    }
    let agree = |ops: &[Op]| {
        ops.iter().all(states_its_selects)
            && ops.iter().all(|op| !sdwa::is_sdwa(op) || sdwa::has_its_fields(op, &llvm))
            && ops.iter().all(|op| {
                by_op
                    .get(&*op.name)
                    .into_iter()
                    .flatten()
                    .all(|fact| (fact.holds)(op.on(&fact.chip).unwrap()))
            })
    };
    let all = mutate::mutants(&sources, &catalogue);
    println!("{} ops have {} mutants", catalogue.ops.len(), all.len());
    let mut mutants = mutate::sample(all, count, 1);
    if let Some(log) = std::env::var_os("LANESPEC_RETRY").map(|path| read(path.as_ref())) {
        mutants.retain(|own| log.contains(&own.describe(&sources)));
    }
    let judge = Judge { sources: &sources, catalogue: &catalogue, llvm: &llvm, vectors: &agree };
    let report = |mutant: &Mutant, fate| {
        println!("{fate:?}: {} {}", mutant.place(&sources), mutant.describe(&sources));
    };
    let fates = judge.run(&mutants, &report).unwrap();
    let survivors = mutants.iter().zip(&fates).filter(|own| *own.1 == Fate::Survived);
    let survivors = survivors.map(|own| own.0.describe(&sources)).collect();
    println!("{}", Score(&fates));
    Some(survivors)
}

/// The ops of the inventory's `seed` rows, and SDWA's, which has no rows.
fn first_families() -> Option<Vec<String>> {
    let text = read(&common::shared("llvm/inventory.tsv")?);
    let seeds = table(&text)
        .into_iter()
        .filter(|row| row["tier"] == "seed")
        .map(|row| row["name"])
        .collect_vec();
    let is_first = |op: &&Op| {
        op.origin.file.contains("sdwa")
            || op.instances[0].1.spelling.names().iter().any(|name| seeds.contains(name))
    };
    Some(CATALOGUE.ops.iter().filter(is_first).map(|op| op.name.clone()).collect())
}

fn assert_only_equivalents_survive(count: usize) {
    let Some(mut left) = first_families().and_then(|ops| survivors(Some(ops), count)) else {
        return;
    };
    left.retain(|own| EQUIVALENT.iter().all(|known| known.0 != own));
    assert!(left.is_empty(), "nothing catches:\n{}", left.join("\n"));
}

#[test]
fn a_sample_of_the_first_families_mutants_is_caught() {
    assert_only_equivalents_survive(16);
}

#[test]
#[ignore = "takes minutes"]
fn all_of_the_first_families_mutants_are_caught() {
    assert_only_equivalents_survive(usize::MAX);
}

#[test]
#[ignore = "takes minutes"]
fn most_of_the_catalogues_mutants_are_caught() {
    let count = std::env::var("LANESPEC_MUTANTS").map_or(100, |own| own.parse().unwrap());
    assert!(survivors(None, count).is_none_or(|left| left.len() < count / 4));
}
