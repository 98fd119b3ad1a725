//! Compares a spec's signatures, immediates and gates with an LLVM's own declarations.

use super::tables::{BuiltinEntry, Declarations, IntrinsicEntry, TableType, common_prefix};
use super::{Error, Llvm};
use crate::emit::headers::prototype::{Base, CType, Prototype};
use crate::emit::ir::{Call, IrType, Source};
use crate::model::{Builtin, Catalogue, Instance, Intrinsic, Layer, Op, Slot, Tables};
use itertools::Itertools;
use rayon::prelude::*;
use std::collections::BTreeSet;

#[derive(Debug, Default)]
pub struct Report<'a> {
    /// The builtins and intrinsics that both sides have.
    pub compared: BTreeSet<&'a str>,
    pub differences: Vec<Difference<'a>>,
    /// The spec's builtins and intrinsics that this LLVM lacks, or that are newer than it.
    pub unsupported: BTreeSet<&'a str>,
    /// This LLVM's builtins and intrinsics of the spec's families that the spec lacks.
    pub missing: BTreeSet<String>,
}

#[derive(Debug)]
pub struct Difference<'a> {
    pub op: &'a Op,
    /// The builtin or intrinsic.
    pub name: &'a str,
    pub cause: String,
}

/// What an LLVM declares for the architectures of some ops.
pub struct Verifier {
    declared: Vec<(Tables, Declarations)>,
    version: u32,
}

pub fn verify<'a>(llvm: &Llvm, catalogue: &'a Catalogue) -> Result<Report<'a>, Error> {
    Ok(Verifier::new(llvm, catalogue)?.report(catalogue))
}

impl Verifier {
    pub fn new(llvm: &Llvm, catalogue: &Catalogue) -> Result<Self, Error> {
        let targets = catalogue.used_targets();
        let tables = targets.iter().map(|target| &target.toolchain.tables).unique().collect_vec();
        let read = |own: &Tables| Ok((own.clone(), Declarations::read(llvm, own)?));
        let declared = tables.into_par_iter().map(read).collect::<Result<_, Error>>()?;
        Ok(Self { declared, version: llvm.version })
    }

    pub fn report<'a>(&self, catalogue: &'a Catalogue) -> Report<'a> {
        let mut report = Report::default();
        for (tables, declared) in &self.declared {
            report.compare(catalogue, tables, declared, self.version);
        }
        report
    }
}

impl<'a> Report<'a> {
    /// Adds the ops of the architecture that has these `tables`.
    pub fn compare(
        &mut self,
        catalogue: &'a Catalogue,
        tables: &Tables,
        declared: &Declarations,
        version: u32,
    ) {
        let mut names = BTreeSet::new();
        for op in &catalogue.ops {
            let mut found: Vec<(&str, Option<Vec<String>>)> = Vec::new();
            for (instance, targets) in op.behaviours() {
                if targets.iter().all(|target| target.toolchain.tables != *tables) {
                    continue;
                }
                let is_current = instance.spelling.since.is_none_or(|since| since <= version);
                if let Some(builtin) = &instance.spelling.builtin {
                    let entry = declared.builtins.get(&builtin.name).filter(|_| is_current);
                    found.push((
                        &builtin.name,
                        entry.map(|own| of_builtin(instance, builtin, tables, own)),
                    ));
                }
                for case in &instance.spelling.cases {
                    let Some(intrinsic) = &case.intrinsic else { continue };
                    let entry = declared.intrinsics.get(&intrinsic.name).filter(|_| is_current);
                    let call = Call::new(instance, intrinsic, &case.setting);
                    found.push((
                        &intrinsic.name,
                        entry.map(|own| of_intrinsic(instance, intrinsic, &call, own)),
                    ));
                }
            }
            names.extend(found.iter().map(|own| own.0));
            self.add(op, found);
        }
        self.missing.extend(relatives(declared.builtins.keys(), &names));
        let intrinsics = declared.intrinsics.iter().filter(|own| !own.1.is_generic);
        self.missing.extend(relatives(intrinsics.map(|own| own.0), &names));
    }

    fn add(&mut self, op: &'a Op, found: Vec<(&'a str, Option<Vec<String>>)>) {
        for (name, causes) in &found {
            if causes.is_some() { &mut self.compared } else { &mut self.unsupported }.insert(name);
        }
        let causes = found
            .into_iter()
            .flat_map(|(name, own)| own.into_iter().flatten().map(move |own| (name, own)));
        let causes = causes.unique_by(|(_, cause)| cause.clone());
        self.differences.extend(causes.map(|(name, cause)| Difference { op, name, cause }));
    }
}

fn of_builtin(
    instance: &Instance,
    builtin: &Builtin,
    tables: &Tables,
    entry: &BuiltinEntry,
) -> Vec<String> {
    let mut causes = Vec::new();
    match (Prototype::of(instance, builtin), Prototype::parse(&entry.code)) {
        (_, Err(cause)) => causes.push(cause),
        (ours, Ok(theirs)) if !takes_so_many(&theirs, ours.params.len()) => {
            causes.push(format!("it is `{ours}` in the spec, but `{theirs}` in Clang"));
        }
        (ours, Ok(theirs)) => {
            let labels = builtin.arguments.iter().map(|used| label(instance, used.slot));
            let params = labels.zip(ours.params.iter().zip(&theirs.params));
            let result = ("the result".to_owned(), (&ours.result, &theirs.result));
            let unlike = params.chain([result]).filter(|(_, (ours, theirs))| !fits(ours, theirs));
            causes.extend(unlike.map(|(label, (ours, theirs))| {
                format!("{label} is `{ours}` in the spec, but `{theirs}` in Clang")
            }));
        }
    }
    // Of a list of versions, the gate names the first.
    let gate = &instance.spelling.gate;
    let names = |group: &Vec<String>, feature: &String| match tables.version(feature) {
        Some(_) => group[0] == *feature,
        None => group.contains(feature),
    };
    if gate.len() != entry.gate.len()
        || !entry.gate.iter().all(|group| gate.iter().any(|own| names(group, own)))
    {
        let theirs = entry.gate.iter().map(|group| &group[0]).format(",");
        causes.push(format!(
            "the gate is \"{}\" in the spec, but \"{theirs}\" in Clang",
            gate.join(",")
        ));
    }
    causes
}

fn takes_so_many(prototype: &Prototype, count: usize) -> bool {
    count == prototype.params.len() || prototype.is_variadic && count > prototype.params.len()
}

/// The spec says what a pointer points at, even where Clang takes a pointer to anything.
fn fits(ours: &CType, theirs: &CType) -> bool {
    ours == theirs
        || theirs.base == Base::Void && ours.pointer.is_some() && ours.pointer == theirs.pointer
}

fn of_intrinsic(
    instance: &Instance,
    intrinsic: &Intrinsic,
    call: &Call,
    entry: &IntrinsicEntry,
) -> Vec<String> {
    let results = call.results();
    let counts = [
        ("results", results.len(), entry.results.len()),
        ("arguments", call.arguments.len(), entry.params.len()),
    ];
    if let Some((what, ours, theirs)) = counts.into_iter().find(|own| own.1 != own.2) {
        return vec![format!("the number of {what} is {ours} in the spec, but {theirs} in LLVM")];
    }
    let labels = call.arguments.iter().enumerate().map(|(at, argument)| match argument.source {
        Source::Param { param, .. } | Source::Immediate { param, .. } => {
            label(instance, Slot::Param(param))
        }
        Source::Constant(_) | Source::Poison => format!("argument {}", at + 1),
    });
    let labels = labels.collect_vec();
    let ours = results.into_iter().map(|ty| ("the result", ty));
    let ours = ours
        .chain(labels.iter().zip(&call.arguments).map(|(label, own)| (label.as_str(), &own.ty)));
    let positions = ours.zip(entry.results.iter().chain(&entry.params)).collect_vec();
    let overloads = positions.iter().filter(|own| matches!(own.1, TableType::Any(_)));
    let overloads = overloads.map(|((_, ty), _)| ty.suffix()).collect_vec();
    let mut causes = Vec::new();
    for ((label, ty), theirs) in positions {
        let wanted = match theirs {
            TableType::Any(kind) if TableType::admits(kind, ty) => continue,
            TableType::Same(number) => overloads.get(*number),
            TableType::Fixed(name) | TableType::Any(name) | TableType::Derived(name) => Some(name),
        };
        if let Some(wanted) = wanted.filter(|wanted| **wanted != ty.suffix()) {
            causes
                .push(format!("{label} is `{}` in the spec, but `{wanted}` in LLVM", ty.suffix()));
        }
    }
    let suffixes = intrinsic.overloads.iter().map(|used| IrType::from(&used.ty).suffix()).join(".");
    if suffixes != overloads.join(".") {
        causes.push(format!(
            "the overloads are \"{suffixes}\" in the spec, but \"{}\" in LLVM",
            overloads.join(".")
        ));
    }
    for (at, label) in labels.iter().enumerate() {
        causes
            .extend(of_argument(instance, call, entry, at).map(|cause| format!("{label} {cause}")));
    }
    causes
}

fn of_argument(
    instance: &Instance,
    call: &Call,
    entry: &IntrinsicEntry,
    at: usize,
) -> Option<String> {
    let (is_immediate, range) = (entry.immediates.contains(&at), entry.ranges.get(&at));
    match call.arguments[at].source {
        Source::Param { .. } | Source::Poison => {
            is_immediate.then(|| "is an immediate in LLVM, but not in the spec".to_owned())
        }
        Source::Constant(value) => range
            .filter(|range| !range.contains(&value))
            .map(|range| format!("is {value} in the spec, but has the range {range:?} in LLVM")),
        // A builtin may ask for a constant that its intrinsic does not need.
        Source::Immediate { .. } if !is_immediate && instance.spelling.builtin.is_none() => {
            Some("is an immediate in the spec, but not in LLVM".to_owned())
        }
        Source::Immediate { param, .. } => {
            let ours = &instance.params[param].immediate()?.range;
            let mut checks = instance.spelling.range_checks.iter();
            match range {
                Some(theirs) if theirs == ours => None,
                Some(theirs) => {
                    Some(format!("has the range {ours:?} in the spec, but {theirs:?} in LLVM"))
                }
                None => checks
                    .any(|check| check.param == param && check.layer == Layer::Verifier)
                    .then(|| "is `checked` by the verifier, but has no range in LLVM".to_owned()),
            }
        }
    }
}

fn label(instance: &Instance, slot: Slot) -> String {
    match slot {
        Slot::Result => "`out`".to_owned(),
        Slot::Param(index) => format!("`{}`", instance.params[index].name),
    }
}

/// The names in `table` that are not `known`, but of the same family as one that is. A family is
/// named by the first word that most of the table does not share, less the digits that end it.
fn relatives<'t>(
    table: impl Clone + Iterator<Item = &'t String>,
    known: &BTreeSet<&str>,
) -> Vec<String> {
    let prefix = common_prefix(table.clone());
    let family = |name: &&'t str| {
        // An intrinsic is `llvm.TARGET.FAMILY`, and one table can hold several targets' intrinsics.
        let own = name.splitn(3, '.').nth(2).or(name.strip_prefix(&prefix));
        let own = own.unwrap_or(name).trim_start_matches('_');
        own.split(['_', '.']).next().map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()))
    };
    let (ours, others): (Vec<_>, Vec<_>) =
        table.map(String::as_str).partition(|name| known.contains(name));
    let families: BTreeSet<_> = ours.iter().map(family).collect();
    others.into_iter().filter(|name| families.contains(&family(name))).map_into().collect()
}
