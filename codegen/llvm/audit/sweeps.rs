//! What to try, and which outcomes are faults.

use super::run::{Code, Outcome, Runner};
use super::trial::{Trial, source};
use super::{Finding, Kind};
use crate::emit::filecheck::Tested;
use crate::eval::{CallError, check_setting};
use crate::llvm::Error;
use crate::model::{Catalogue, Instance, ScalarType, Target};
use itertools::Itertools;
use rayon::prelude::*;

pub type Found<'a> = Result<Vec<Finding<'a>>, Error>;

pub const ALL: [for<'a> fn(&Auditor<'_, 'a>) -> Found<'a>; 6] = [
    valid_calls,
    other_chips,
    out_of_range,
    without_meaning,
    zero_operands,
    super::assembler::sweep,
];

/// An immediate that is out of range is compared with so many of its lowest values.
const REFERENCES: usize = 16;

pub struct Auditor<'s, 'a> {
    pub runner: Runner<'s>,
    pub catalogue: &'a Catalogue,
    pub tested: &'s [Tested<'a>],
    pub wanted: &'s (dyn Sync + Fn(&Target) -> bool),
}

/// Whether a compiler offers the op. Otherwise only an assembler does.
pub fn is_compiled(Instance { spelling, .. }: &Instance) -> bool {
    spelling.builtin.is_some() || spelling.pattern.is_some() || !spelling.intrinsics().is_empty()
}

impl<'a> Auditor<'_, 'a> {
    /// A plain call of each op that a compiler offers, on each of its chips.
    fn plain_calls(&self) -> impl Iterator<Item = Trial<'a>> {
        let pairs =
            self.tested.iter().flat_map(|(op, targets)| targets.iter().map(|own| (*op, *own)));
        pairs.filter_map(|(op, target)| {
            let instance = op.on(&target.name)?;
            let cases = &instance.spelling.cases;
            let case = cases
                .iter()
                .find(|own| check_setting(instance, &own.setting).is_ok())
                .or(cases.first())?;
            is_compiled(instance).then(|| Trial::new(op, instance, target, case))
        })
    }

    /// The same on the wanted chips, but only on one of those that the spec treats alike.
    fn distinct_calls(&self) -> Vec<Trial<'a>> {
        let wanted = self.plain_calls().filter(|own| (self.wanted)(own.target));
        wanted.unique_by(|own| std::ptr::from_ref(own.instance)).collect()
    }

    fn finding(
        &self,
        kind: Kind,
        trial: &Trial<'a>,
        outcome: impl std::fmt::Display,
    ) -> Finding<'a> {
        let how = [
            trial.immediates(),
            if trial.optimised { "" } else { "-O0" }.into(),
            if trial.global_isel { "GlobalISel" } else { "" }.into(),
        ];
        let how = how.into_iter().filter(|own| !own.is_empty()).join(", ");
        let compiler = self.runner.compiler(trial);
        let arguments =
            compiler.clang_arguments(&[&["-S", "-o", "-"], &trial.flags()[..]].concat());
        let command = compiler.shell_command("clang", &arguments);
        Finding {
            kind,
            op: trial.op,
            target: trial.target,
            detail: if how.is_empty() {
                outcome.to_string()
            } else {
                format!("with {how}, {outcome}")
            },
            reproducer: format!("{command} <<'END'\n{}END\n", source(&[trial])),
        }
    }

    /// The faults that need nothing to be compared with. `is_valid` says whether it should compile.
    fn plain_fault(
        &self,
        trial: &Trial<'a>,
        outcome: &Outcome,
        is_valid: bool,
    ) -> Option<Finding<'a>> {
        let (kind, text) = match outcome {
            Outcome::Crashed(cause) => (Kind::Crash, format!("the compiler stops: {cause}")),
            Outcome::Refused(cause) if is_valid => {
                (Kind::BadError, format!("a valid call is refused: {cause}"))
            }
            Outcome::Refused(cause) if cause.contains("cannot compile this") => {
                (Kind::BadError, format!("the error names no cause: {cause}"))
            }
            Outcome::Compiled(Code { objection: Some(cause), .. }) => {
                (Kind::BadAssembly, format!("llvm-mc refuses the output: {cause}"))
            }
            _ => return None,
        };
        Some(self.finding(kind, trial, text))
    }
}

/// Calls that the spec allows: on every chip, and with each case, selector and level.
fn valid_calls<'a>(auditor: &Auditor<'_, 'a>) -> Found<'a> {
    let mut trials = auditor.plain_calls().filter(|own| (auditor.wanted)(own.target)).collect_vec();
    for plain in auditor.distinct_calls() {
        let cases = plain.instance.spelling.cases.iter();
        let cases =
            cases.filter(|own| check_setting(plain.instance, &own.setting).is_ok()).collect_vec();
        for optimised in [true, false] {
            let each = cases.iter().map(|case| Trial {
                optimised,
                ..Trial::new(plain.op, plain.instance, plain.target, case)
            });
            trials.extend(each.collect_vec());
            // A selector that fails does so on every case, and each failure costs a run.
            let selects_twice = plain.target.toolchain.has_global_isel;
            trials.extend(selects_twice.then(|| Trial {
                optimised,
                global_isel: true,
                ..plain.clone()
            }));
        }
    }
    let outcomes = auditor.runner.run(&trials, false)?;
    let faults = trials.iter().zip(&outcomes).filter_map(|(trial, own)| {
        Some((trial.global_isel, auditor.plain_fault(trial, own, true)?))
    });
    Ok(faults
        .unique_by(|(selector, own)| (*selector, own.kind, &own.op.name, &own.target.name))
        .map(|own| own.1)
        .collect())
}

/// Chips that pass a builtin's gate, but do not have the op.
fn other_chips<'a>(auditor: &Auditor<'_, 'a>) -> Found<'a> {
    let builtin = |own: &Trial<'a>| Some(own.instance.spelling.builtin.as_ref()?.name.as_str());
    let calls = auditor.plain_calls().filter(|own| builtin(own).is_some()).collect_vec();
    let listed = calls.iter().map(|own| (builtin(own), &own.target.name)).counts();
    let targets = auditor.catalogue.targets.iter().filter(|own| (auditor.wanted)(own));
    let pairs = targets.cartesian_product(calls.iter().unique_by(|own| builtin(own)).collect_vec());
    let pairs = pairs.filter(|(target, own)| {
        target.arch == own.target.arch && !listed.contains_key(&(builtin(own), &target.name))
    });
    let candidates = pairs.map(|(target, own)| Trial { target, ..own.clone() });
    let groups = candidates
        .into_group_map_by(|own| (own.target.name.clone(), auditor.runner.compiler(own).options));
    let accepted = groups.into_par_iter().map(|(_, mut group)| {
        let names =
            auditor.runner.compiler(&group[0]).accepted(group.iter().filter_map(builtin))?;
        group.retain(|own| builtin(own).is_some_and(|name| names.contains(name)));
        Ok(group)
    });
    let trials = accepted.collect::<Result<Vec<_>, Error>>()?.concat();
    let outcomes = auditor.runner.run(&trials, false)?;
    let fault = |(trial, outcome): (&Trial<'a>, &Outcome)| match outcome {
        Outcome::Crashed(cause) => Some(auditor.finding(
            Kind::Crash,
            trial,
            format!(
                "the gate lets through a chip that lacks the op, and the compiler stops: {cause}"
            ),
        )),
        Outcome::Compiled(_) => Some(auditor.finding(
            Kind::Acceptance,
            trial,
            "it compiles, but the spec says that this chip lacks the op",
        )),
        Outcome::Refused(_) => None,
    };
    Ok(trials.iter().zip(&outcomes).filter_map(fault).collect())
}

/// Each immediate just past its range, beside the values within it.
fn out_of_range<'a>(auditor: &Auditor<'_, 'a>) -> Found<'a> {
    let with = |plain: &Trial<'a>, at: usize, value| {
        let mut trial = plain.clone();
        trial.setting[at] = value;
        trial
    };
    let (mut params, mut trials) = (Vec::new(), Vec::new());
    for plain in auditor.distinct_calls() {
        for (at, _, immediate) in plain.instance.immediates().filter(|own| own.1.is_constant()) {
            let (ScalarType::Int(int), range) = (&immediate.carrier, &immediate.range) else {
                continue;
            };
            let below = range.start.checked_sub(1).filter(|own| *own >= 0);
            let values = below.into_iter().chain([range.end, range.end.saturating_add(1)]);
            for value in values.filter(|own| i128::from(*own) <= int.max()) {
                params.push(at);
                trials.push(with(&plain, at, value));
            }
        }
    }
    let outcomes = auditor.runner.run(&trials, true)?;
    let identity = |own: &Trial, at: usize| (std::ptr::from_ref(own.instance).addr(), at);
    let compiled = trials
        .iter()
        .zip(&params)
        .zip(&outcomes)
        .filter(|own| matches!(own.1, Outcome::Compiled(_)));
    let references = compiled.map(|own| own.0).unique_by(|(own, at)| identity(own, **at)).flat_map(
        |(own, at)| {
            let values =
                own.instance.params[*at].immediate().into_iter().flat_map(|own| own.range.clone());
            values.take(REFERENCES).map(|value| (identity(own, *at), with(own, *at, value)))
        },
    );
    let (owners, references): (Vec<_>, Vec<_>) = references.unzip();
    let known = owners
        .into_iter()
        .zip(references.iter().zip(auditor.runner.run(&references, true)?))
        .into_group_map();
    let mut findings = Vec::new();
    for ((trial, &at), outcome) in trials.iter().zip(&params).zip(&outcomes) {
        let mut found = Vec::from_iter(auditor.plain_fault(trial, outcome, false));
        if let Outcome::Compiled(code) = outcome {
            let is_same = |own: &&(&Trial, Outcome)| matches!(&own.1, Outcome::Compiled(other) if other.bits == code.bits);
            found.push(match known[&identity(trial, at)].iter().find(is_same) {
                Some((twin, _)) => auditor.finding(
                    Kind::Truncation,
                    trial,
                    format!("which is out of range, the code is that for {}", twin.setting[at]),
                ),
                None => {
                    auditor.finding(Kind::Acceptance, trial, "which is out of range, it compiles")
                }
            });
        }
        findings.extend(found.into_iter().map(|own| (identity(trial, at), own)));
    }
    Ok(findings.into_iter().unique_by(|(owner, own)| (*owner, own.kind)).map(|own| own.1).collect())
}

/// Immediates that can be encoded, but that the op gives no meaning.
fn without_meaning<'a>(auditor: &Auditor<'_, 'a>) -> Found<'a> {
    let undefined = |plain: Trial<'a>| {
        plain.instance.spelling.cases.iter().find_map(|case| {
            match check_setting(plain.instance, &case.setting) {
                Err(CallError::Undefined(assumption)) => {
                    Some((Trial::new(plain.op, plain.instance, plain.target, case), assumption))
                }
                _ => None,
            }
        })
    };
    let (trials, assumptions): (Vec<_>, Vec<_>) =
        auditor.distinct_calls().into_iter().filter_map(undefined).unzip();
    let outcomes = auditor.runner.run(&trials, false)?;
    let fault = |((trial, assumption), outcome): ((&Trial<'a>, &String), &Outcome)| match outcome {
        Outcome::Compiled(_) => Some(auditor.finding(
            Kind::Acceptance,
            trial,
            format!("it compiles, but has a known meaning only if `{assumption}`"),
        )),
        _ => auditor.plain_fault(trial, outcome, false),
    };
    Ok(trials.iter().zip(&assumptions).zip(&outcomes).filter_map(fault).collect())
}

/// Operands that only the optimiser sees to be zero, for which it may pick another instruction.
fn zero_operands<'a>(auditor: &Auditor<'_, 'a>) -> Found<'a> {
    // With no other operand, to fold the call away is right.
    let has_both = |own: &Trial| {
        let arguments = own.instance.spelling.builtin.iter().flat_map(|builtin| &builtin.arguments);
        let zeros = arguments.filter(|used| own.can_be_zero(used)).count();
        zeros > 0 && zeros + own.instance.immediates().count() < own.instance.params.len()
    };
    let plain = auditor.distinct_calls().into_iter().filter(has_both);
    let trials = plain
        .flat_map(|own| {
            [false, true].map(|optimised| Trial { optimised, has_zeros: true, ..own.clone() })
        })
        .collect_vec();
    let outcomes = auditor.runner.run(&trials, false)?;
    let fault = |((_, trial), (low, high)): ((&Trial, &Trial<'a>), (&Outcome, &Outcome))| {
        let (Outcome::Compiled(low), Outcome::Compiled(optimised)) = (low, high) else {
            return auditor.plain_fault(trial, high, true);
        };
        let mnemonic = &trial.case.instructions.first()?.mnemonic;
        // A constant may call for another encoding of the same instruction. That changes only the
        // mnemonic's last word, which the op's name then lacks.
        let stem = mnemonic.rsplit_once('_').filter(|own| !trial.op.name.contains(own.1));
        let stem = stem.map_or(mnemonic.as_str(), |own| own.0);
        let has = |code: &Code| code.assembly.iter().any(|line| line.starts_with(stem));
        let text = format!("with operands that are 0, -O0 gives `{mnemonic}` and -O2 does not");
        (has(low) && !has(optimised)).then(|| auditor.finding(Kind::LevelsDiffer, trial, text))
    };
    Ok(trials.iter().tuples().zip(outcomes.iter().tuples()).filter_map(fault).collect())
}
