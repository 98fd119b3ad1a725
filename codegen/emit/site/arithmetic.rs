//! The table of how the chips' matrix arithmetic differs.

use super::{badge, prose};
use crate::describe::steps;
use crate::model::graph::{Function, Ty};
use crate::model::{Catalogue, Level};
use itertools::Itertools;
use maud::{Markup, html};
use std::collections::{BTreeMap, BTreeSet};

/// One way of adding products of some formats.
struct Row<'a> {
    step: &'a Function,
    block: usize,
    /// An op that shows it.
    op: &'a str,
    chips: BTreeSet<&'a str>,
    results: BTreeSet<String>,
    levels: BTreeSet<Level>,
}

pub fn table(catalogue: &Catalogue) -> Markup {
    let mut rows = BTreeMap::<String, BTreeMap<String, Row>>::new();
    for op in &catalogue.ops {
        for (instance, targets) in op.behaviours() {
            for (step, block) in steps(instance) {
                let inputs = step.inputs[..2]
                    .iter()
                    .map(|own| type_name(&own.ty))
                    .sorted()
                    .dedup()
                    .join(" × ");
                let row = rows.entry(inputs).or_default().entry(model(step)).or_insert_with(|| {
                    let (chips, results, levels) = Default::default();
                    Row { step, block, op: &op.name, chips, results, levels }
                });
                row.chips.extend(targets.iter().map(|own| own.name.as_str()));
                row.results.insert(type_name(&step.graph[step.result].ty));
                row.levels.insert(instance.evidence.level());
            }
        }
    }
    html! {
        p {
            "A matrix op takes its products in blocks along K, and a model says how each block joins the accumulator. "
            "The same inputs give different bits under different models. "
            code { "lanespec dot --explain" } " with several targets shows where they part."
        }
        table .list {
            thead { tr { @for title in ["Inputs", "Chips", "Block", "Results", "Model", "Evidence", "Example"] { th { (title) } } } }
            @for (inputs, models) in &rows {
                tbody { @for (at, (model, row)) in models.iter().sorted_by_key(|own| &own.1.chips).enumerate() {
                    tr {
                        @if at == 0 { th rowspan=(models.len()) { (inputs) } }
                        td { (row.chips.iter().join(" ")) }
                        td { (row.block) }
                        td { (row.results.iter().join(" ")) }
                        td { details { summary { code { (model) } } (prose(&row.step.doc)) } }
                        td { @for level in &row.levels { (badge(*level)) } }
                        td { a href={ "ops/" (row.op) ".html" } { (row.op) } }
                    }
                } }
            }
        }
    }
}

/// The step with its settings. Its last constant is the result's type, which has its own column.
fn model(step: &Function) -> String {
    match step
        .constants
        .iter()
        .dropping_back(1)
        .map(|(name, value)| format!("{name}: {value}"))
        .join(", ")
    {
        none if none.is_empty() => step.name.clone(),
        settings => format!("{}({settings})", step.name),
    }
}

fn type_name(ty: &Ty) -> String {
    match ty {
        Ty::Float(float) => float.name.clone(),
        _ => "integer".to_owned(),
    }
}
