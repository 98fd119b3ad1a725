//! The page of one op.

use super::layouts::Maps;
use super::{badge, prose};
use crate::describe::Description;
use crate::model::{Op, Rating};
use maud::{Markup, html};

/// A section for each group of chips that differ, of which the page's script shows one.
pub fn article(op: &Op, maps: &mut Maps) -> Markup {
    let descriptions = Description::all(op);
    html! {
        p { (prose(&op.doc)) }
        p .origin { (op.origin.file) @if let Some(member) = op.origin.member() { ": " (member) } }
        p #chips {
            "On "
            @for (at, own) in descriptions.iter().enumerate() {
                label { input type="radio" name="chips" checked[at == 0]; (own.targets.join(", ")) }
            }
        }
        @for (at, own) in descriptions.iter().enumerate() {
            section .behaviour hidden[at > 0] {
                (facts(own))
                (maps.explorer(op.on(&own.targets[0]).expect("it is described on its own targets")))
            }
        }
    }
}

fn facts(own: &Description) -> Markup {
    let rated = |rating: &Rating| {
        html! {
            (badge(rating.level()))
            ul { @for cited in rating.sources() { li { (cited.level) ": " (cited.source) } } }
        }
    };
    html! {
        dl {
            @for (label, names) in &own.names {
                dt { (label) } dd { @for name in names { code { (name) } " " } }
            }
            dt { "called" }
            dd { @match own.lanes {
                Some(lanes) => { "by a whole wave of " (lanes) " lanes" }
                None => "by each lane alone",
            } }
            dt { "operands" }
            dd { table { @for [name, ty, doc] in &own.operands {
                tr { td { code { (name) } } td { code { (ty) } } td { (prose(doc)) } }
            } } }
            dt { "semantics" }
            dd { @if own.semantics.is_empty() { "not known: a signature only" } @else { pre { (own.semantics) } } }
            @if !own.numerics.is_empty() {
                dt { "numerics" }
                dd { @for step in &own.numerics { a href="../arithmetic.html" { code { (step) } } " " } }
            }
            @if !own.examples.is_empty() { dt { "examples" } dd { pre { (own.examples.join("\n")) } } }
            dt { "evidence" } dd { (rated(&own.evidence)) }
            @if let Some(rating) = &own.layout_evidence { dt { "layout" } dd { (rated(rating)) } }
        }
    }
}
