//! Changes a spec in small ways, and finds the changes that nothing notices.
//!
//! A mutant is one edit of the source, so it changes every member of a family at once. It is
//! caught if any op that it changes fails `check`, an example, the vectors or its lit tests.

mod edits;
mod reach;

use crate::check::{Selection, check};
use crate::emit::filecheck::{self, Test};
use crate::llvm::{Error, Llvm, Verdict};
use crate::model::{Catalogue, Instance, Op};
use crate::source::{Sources, Span};
use itertools::Itertools;
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

/// What a mutant changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Type,
    Order,
    Modifier,
    Layout,
    Rounding,
}

#[derive(Clone, Debug)]
pub struct Mutant {
    pub kind: Kind,
    /// The name of the op or function that it is in, as written.
    pub item: String,
    pub span: Span,
    pub replacement: String,
    /// The ops that may depend on it.
    pub ops: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Fate {
    /// `check` refuses it, or an example fails.
    Check,
    Vectors,
    Llvm,
    /// The ops and their tests come out as before.
    NoEffect,
    Survived,
}

/// Whether these ops agree with reference results from outside the spec.
pub type Vectors<'a> = &'a (dyn Fn(&[Op]) -> bool + Sync);

/// What mutants of one spec are held against.
pub struct Judge<'a> {
    pub sources: &'a Sources,
    /// The ops to mutate, which pass all their tests.
    pub catalogue: &'a Catalogue,
    pub llvm: &'a Llvm,
    pub vectors: Vectors<'a>,
}

/// The mutants of the ops' declarations and of all that they use, in the order of the source.
pub fn mutants(sources: &Sources, catalogue: &Catalogue) -> Vec<Mutant> {
    reach::mutants(sources, catalogue)
}

/// The same `count` of them for the same seed, in their order.
pub fn sample(mutants: Vec<Mutant>, count: usize, seed: u64) -> Vec<Mutant> {
    let mut random = oorandom::Rand64::new(seed.into());
    let drawn = mutants.into_iter().enumerate().map(|own| (random.rand_u64(), own));
    let kept = drawn.sorted_by_key(|own| own.0).take(count).map(|own| own.1);
    kept.sorted_by_key(|own| own.0).map(|own| own.1).collect()
}

impl Judge<'_> {
    /// The fate of each mutant. `finished` is called after each.
    pub fn run(
        &self,
        mutants: &[Mutant],
        finished: &(dyn Fn() + Sync),
    ) -> Result<Vec<Fate>, Error> {
        let each = mutants.par_iter().with_max_len(1);
        each.map(|mutant| self.fate(mutant).inspect(|_| finished())).collect()
    }

    /// Most mutants are caught by the first op that they change, so the others wait.
    fn fate(&self, mutant: &Mutant) -> Result<Fate, Error> {
        let (sources, mut fate) =
            (self.sources.edited(mutant.span, &mutant.replacement), Fate::NoEffect);
        let (mut waiting, mut size) = (&mutant.ops[..], 1);
        while !waiting.is_empty() {
            let (now, later) = waiting.split_at(size.min(waiting.len()));
            (waiting, size) = (later, size * 8);
            match self.fate_in(&sources, now)? {
                Fate::NoEffect => {}
                Fate::Survived => fate = Fate::Survived,
                caught => return Ok(caught),
            }
        }
        Ok(fate)
    }

    fn fate_in(&self, sources: &Sources, names: &[String]) -> Result<Fate, Error> {
        let selection =
            Selection { ops: Some(names.to_vec()), run_examples: true, ..Selection::default() };
        let Ok(Catalogue { ops, .. }) = check(sources, &selection) else { return Ok(Fate::Check) };
        let originals: HashMap<&str, &Op> =
            self.catalogue.ops.iter().map(|op| (&*op.name, op)).collect();
        // An op that is gone under its name is missed by whoever uses it.
        if ops.len() != names.len() {
            return Ok(Fate::Check);
        }
        let is_respelt =
            |op: &Op| suite_text(op, self.llvm) != suite_text(originals[&*op.name], self.llvm);
        let is_changed = |op: &Op| meaning(op) != meaning(originals[&*op.name]) || is_respelt(op);
        let changed = ops.into_iter().filter(is_changed).collect_vec();
        if changed.is_empty() {
            return Ok(Fate::NoEffect);
        }
        if !(self.vectors)(&changed) {
            return Ok(Fate::Vectors);
        }
        let respelt = changed.iter().filter(|op| is_respelt(op)).collect_vec();
        let before = filecheck::suite(
            &respelt.iter().map(|op| filecheck::on_all_targets(originals[&*op.name])).collect_vec(),
            self.llvm.version,
        );
        let before: HashSet<&str> = before.iter().map(|test| &*test.text).collect();
        let mut tests = filecheck::suite(
            &respelt.into_iter().map(filecheck::on_all_targets).collect_vec(),
            self.llvm.version,
        );
        tests.retain(|test| !before.contains(&*test.text));
        Ok(if self.passes(&tests)? { Fate::Survived } else { Fate::Llvm })
    }

    pub fn passes(&self, tests: &[Test]) -> Result<bool, Error> {
        let folder =
            tempfile::tempdir().map_err(|cause| Error::Io { path: std::env::temp_dir(), cause })?;
        let verdicts = self.llvm.run_tests(tests, folder.path(), &mut || {})?;
        Ok(verdicts.iter().all(|own| matches!(own, Verdict::Passed | Verdict::Expected)))
    }
}

fn suite_text(op: &Op, llvm: &Llvm) -> Vec<String> {
    filecheck::suite(&[filecheck::on_all_targets(op)], llvm.version)
        .into_iter()
        .map(|test| test.text)
        .collect()
}

/// A digest of what an op takes and computes on each of its targets.
fn meaning(op: &Op) -> Vec<u64> {
    let digest = |instance: &Instance| {
        let mut state = DefaultHasher::new();
        instance.params.iter().for_each(|param| param.carrier().hash(&mut state));
        for operand in
            instance.params.iter().filter_map(|param| param.register()).chain(&instance.result)
        {
            operand.carrier.hash(&mut state);
            operand
                .forms
                .defined()
                .for_each(|form| (&form.element, form.elements(), form.layout()).hash(&mut state));
        }
        format!("{:?}", (&instance.semantics, instance.keep)).hash(&mut state);
        state.finish()
    };
    let mut known = HashMap::new();
    op.instances
        .iter()
        .map(|(_, own)| *known.entry(Arc::as_ptr(own)).or_insert_with(|| digest(own)))
        .collect()
}

impl Mutant {
    /// ``in f: `old` -> `new` ``, on one line.
    pub fn describe(&self, sources: &Sources) -> String {
        let [old, new] = [sources.text(self.span), &self.replacement]
            .map(|own| own.split_whitespace().join(" "));
        format!("in {}: `{old}` -> `{new}`", self.item)
    }

    pub fn place(&self, sources: &Sources) -> String {
        format!("{}:{}", sources.file(self.span.file).path, sources.line(self.span))
    }
}

/// How many mutants met each fate.
pub struct Score<'a>(pub &'a [Fate]);

impl fmt::Display for Score<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let count = |fate| self.0.iter().filter(|own| **own == fate).count();
        let [checked, vectors, llvm, idle, survived] =
            [Fate::Check, Fate::Vectors, Fate::Llvm, Fate::NoEffect, Fate::Survived].map(count);
        write!(
            f,
            "{} caught ({checked} by check and examples, {vectors} by vectors, {llvm} by LLVM), {survived} survived, {idle} without effect",
            checked + vectors + llvm
        )
    }
}
