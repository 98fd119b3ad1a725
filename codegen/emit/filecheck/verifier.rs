//! Calls that the IR verifier must refuse: an immediate that is not constant, or out of range.

use super::plan::Subject;
use super::text::{Match, Section};
use crate::emit::ir::{Call, Source};
use crate::model::Layer;
use itertools::Itertools;

pub fn section(subject: &Subject) -> Section {
    let (mut section, case) = (Section::default(), subject.cases[0]);
    let (Some(call), Some(intrinsic)) = (subject.call(case), &case.intrinsic) else {
        return section;
    };
    let immediates =
        call.arguments.iter().enumerate().filter_map(|(position, own)| match own.source {
            Source::Immediate { param, .. } => {
                Some((position, param, &subject.instance.params[param].name))
            }
            _ => None,
        });
    let immediates = immediates.unique_by(|own| own.1).collect_vec();
    if immediates.is_empty() {
        return section;
    }
    section.needs.push(call.declaration());
    let params =
        immediates.iter().map(|own| format!("{} %{}", call.arguments[own.0].ty, own.2)).join(", ");
    section.code(format!("define void @{}({params}) {{", subject.function()));
    for &(position, param, name) in &immediates {
        let mut variable = call.clone();
        variable.arguments[position].source = Source::Param { param, element: None };
        section.check("CHECK", Match::of("immarg operand has non-immediate parameter"));
        section.check("CHECK-NEXT", Match::of(format!("{} %{name}", call.arguments[position].ty)));
        section.check("CHECK-NEXT", Match::of(format!("@{}(", call.name)));
        let value = |own: Option<usize>| {
            if own == Some(param) { format!("%{name}") } else { "poison".to_owned() }
        };
        section.code(format!("  call {}", variable.with(|own| value(own.param()))));
    }
    for (param, setting) in subject.beyond(Layer::Verifier) {
        let range =
            subject.instance.params[param].immediate().map_or(0..0, |own| own.range.clone());
        section.check(
            "CHECK",
            Match::of(format!("immarg value {1} out of range [{0}, {1})", range.start, range.end)),
        );
        section.check("CHECK-NEXT", Match::of(format!("@{}(", call.name)));
        let beyond = Call::new(subject.instance, intrinsic, &setting);
        section.code(format!("  call {}", beyond.with(|_| "poison".to_owned())));
    }
    section.code("  ret void");
    section.code("}");
    section
}
