//! The lit suite: tests in upstream's conventions, derived from the spec alone.
//!
//! [`plan`] decides which tests an op gets, and each style writes the op's [`Section`] of a file.
//! The sections of one family that run under the same commands share that file.

mod assembly;
mod clang;
mod clang_errors;
mod llc;
mod mc;
mod pattern;
mod plan;
mod style;
mod text;
mod verifier;

pub(crate) use assembly::{elements, homes};
pub use pattern::steps as pattern_ir;

use super::{Files, banner};
use crate::model::{Catalogue, Instruction, Op, Target, file_words};
use indexmap::IndexMap;
use itertools::Itertools;
use plan::Batch;
use rayon::prelude::*;
use std::collections::HashMap;
use std::ops::Range;
use text::{Section, remark};

/// The version of LLVM that the catalogue describes.
pub const REFERENCE_VERSION: u32 = 22;

/// The name of lit's configuration file.
pub const CONFIGURATION: &str = "lit.cfg.py";

/// An op, with the targets on which to test it.
pub type Tested<'a> = (&'a Op, Vec<&'a Target>);

/// One file of the suite.
#[derive(Debug)]
pub struct Test<'a> {
    pub path: String,
    pub text: String,
    /// The lines, counted from 1, that each op has in it.
    pub ops: Vec<(Range<usize>, &'a Op)>,
    /// Why it is expected to fail.
    pub fault: Option<&'a str>,
}

pub fn emit(catalogue: &Catalogue) -> Files {
    let ops = catalogue.ops.iter().map(on_all_targets).collect_vec();
    let tests = suite(&ops, REFERENCE_VERSION).into_iter().map(|test| (test.path, test.text));
    tests.chain([(CONFIGURATION.to_owned(), configuration(REFERENCE_VERSION))]).collect()
}

pub fn on_all_targets(op: &Op) -> Tested<'_> {
    (op, op.instances.iter().map(|pair| &*pair.0).collect())
}

/// An op's instruction as the assembler takes it, if the target names registers for its operands.
pub(crate) fn assembly_text(
    (op, target): (&Op, &Target),
    instruction: &Instruction,
    setting: &[i64],
) -> Option<String> {
    let instance = op.on(&target.name)?;
    let subject = plan::Subject::new(op, instance, target);
    assembly::text(&subject, instruction, setting)
}

/// The configuration for a suite that expects the faults of this version.
pub fn configuration(version: u32) -> String {
    let body = include_str!("lit.cfg.py").replace("VERSION = 0", &format!("VERSION = {version}"));
    format!("# {}\n{body}", banner(None))
}

/// The tests of these ops, expecting the faults of this version of LLVM.
pub fn suite<'a>(ops: &[Tested<'a>], version: u32) -> Vec<Test<'a>> {
    let sections: Vec<_> = ops.par_iter().map(|tested| plan::sections(tested, version)).collect();
    files(ops, sections)
}

/// The text of one op's tests. It starts no parallel work, so it is safe to call under a lock.
pub(crate) fn texts(tested: &Tested, version: u32) -> Vec<String> {
    let tests = files(std::slice::from_ref(tested), vec![plan::sections(tested, version)]);
    tests.into_iter().map(|test| test.text).collect()
}

fn files<'a>(ops: &[Tested<'a>], sections: Vec<Vec<(Batch<'a>, Section)>>) -> Vec<Test<'a>> {
    let mut files = IndexMap::<(&str, Batch), Vec<(&Op, Section)>>::new();
    for (&(op, _), sections) in ops.iter().zip(sections) {
        for (batch, section) in sections {
            files.entry((&op.origin.file, batch)).or_default().push((op, section));
        }
    }
    let mut taken = HashMap::new();
    let tests = files.into_iter().map(|((file, batch), sections)| {
        let (stem, extension) = batch.path(&file_words(file).join("-"));
        let count = taken.entry((stem.to_lowercase(), extension)).or_insert(0);
        *count += 1;
        // No stem has a `+`, so this name is free.
        let number = if *count > 1 { format!("+{count}") } else { String::new() };
        test(format!("{stem}{number}.{extension}"), file, &batch, &sections)
    });
    tests.collect()
}

fn test<'a>(
    path: String,
    file: &str,
    batch: &Batch<'a>,
    sections: &[(&'a Op, Section)],
) -> Test<'a> {
    let comment = batch.style.comment(batch.target());
    let frame = batch.style.frame(batch, sections);
    let mut header = vec![banner(Some(file))];
    header.extend(frame.requires.map(|feature| format!("REQUIRES: {feature}")));
    if let Some(reason) = batch.fault {
        header.extend([format!("A fault of LLVM: {}", remark(reason)), "XFAIL: *".to_owned()]);
    }
    header.extend(frame.runs.iter().map(|run| format!("RUN: {run}")));
    if sections.iter().any(|own| own.1.could_direct_lit()) {
        header.push("END.".to_owned());
    }
    let mut lines = header.iter().map(|line| format!("{comment} {line}")).collect_vec();
    let needs = sections.iter().flat_map(|own| &own.1.needs).unique().sorted().cloned();
    for block in [needs.collect_vec(), frame.opening] {
        lines.extend((!block.is_empty()).then(String::new).into_iter().chain(block));
    }
    let mut ops = Vec::new();
    for (op, section) in sections {
        let start = lines.len() + 1;
        lines.push(String::new());
        if batch.style.cites_members() {
            lines.extend(op.origin.member().map(|own| format!("{comment} {}", remark(&own))));
        }
        lines.extend(section.lines(comment));
        ops.push((start..lines.len() + 1, *op));
    }
    lines.extend(frame.closing);
    Test { path, text: lines.join("\n") + "\n", ops, fault: batch.fault }
}

impl<'a> Test<'a> {
    pub fn op_at(&self, line: usize) -> Option<&'a Op> {
        self.ops.iter().find(|own| own.0.contains(&line)).map(|own| own.1)
    }

    /// The op that has a function, or a part of a split file, of this name.
    pub fn op_of_function(&self, function: &str) -> Option<&'a Op> {
        let rest = function.strip_prefix("test_")?;
        let is_own = |op: &&Op| {
            rest.strip_prefix(&op.name).is_some_and(|own| own.is_empty() || own.starts_with("__"))
        };
        self.ops.iter().map(|own| own.1).filter(is_own).max_by_key(|op| op.name.len())
    }
}
