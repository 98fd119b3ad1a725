//! llvm-mc's tests: an instruction survives assembly and disassembly, or is refused.

use super::assembly::text;
use super::plan::Subject;
use super::text::{Match, Section};
use itertools::Itertools;

pub fn round_trip(subject: &Subject) -> Section {
    let mut section = Section::default();
    let each = subject
        .cases
        .iter()
        .flat_map(|case| case.instructions.iter().map(|own| (own, &case.setting)));
    for line in
        each.filter_map(|(instruction, setting)| text(subject, instruction, setting)).unique()
    {
        section.code(&line);
        section.check("CHECK", Match::of(line).regex("$"));
    }
    section
}

pub fn errors(subject: &Subject) -> Section {
    let mut section = Section::default();
    for check in &subject.instance.spelling.range_checks {
        let setting = subject.past_range(check.param).unwrap_or_default();
        for line in check.beyond.iter().filter_map(|own| text(subject, own, &setting)) {
            section.code(line);
            section.comment("CHECK: :[[@LINE-1]]:{{[0-9]+}}: error:");
        }
    }
    section
}
