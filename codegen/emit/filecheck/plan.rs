//! Decides which tests an op gets, on which targets, and which of them are expected to fail.

use super::Tested;
use super::style::{Reach, Selectors, Style};
use super::text::Section;
use crate::emit::c;
use crate::emit::ir::{Call, IrType};
use crate::model::{Case, Instance, KnownFault, Layer, Op, Slot, Step, Target, Use};
use itertools::Itertools;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

/// An op on one target, under some settings of its immediates.
pub struct Subject<'a> {
    pub op: &'a Op,
    pub instance: &'a Instance,
    pub target: &'a Target,
    pub cases: Vec<&'a Case>,
    /// What the tests call each parameter.
    names: Rc<[String]>,
}

impl<'a> Subject<'a> {
    /// Under every setting that is tested.
    pub fn new(op: &'a Op, instance: &'a Instance, target: &'a Target) -> Self {
        let cases = instance.spelling.cases.iter().collect();
        Self { op, instance, target, cases, names: c::param_names(instance, &[]).into() }
    }
}

/// What the sections of one file have in common.
#[derive(Clone, Debug)]
pub struct Batch<'a> {
    pub style: Style,
    pub targets: Vec<&'a Target>,
    /// The features that the gate asks the command line to turn on.
    pub options: Vec<String>,
    /// Why the file is expected to fail.
    pub fault: Option<&'a str>,
    pub is_optimised: bool,
    /// The op that has the file to itself.
    owner: Option<&'a str>,
}

/// The faults that one version of LLVM has for one subject.
struct Faults<'s, 'a> {
    subject: &'s Subject<'a>,
    version: u32,
}

/// A style, the cases that it covers, and the fault that it shows.
type Job<'a> = (Style, Vec<&'a Case>, Option<&'a KnownFault>);

pub fn sections<'a>((op, targets): &Tested<'a>, version: u32) -> Vec<(Batch<'a>, Section)> {
    let mut all: Vec<(Batch, Section)> = Vec::new();
    for targets in alike(op, targets) {
        let (target, Some(instance)) = (targets[0], op.on(&targets[0].name)) else { continue };
        let whole = Subject::new(op, instance, target);
        for (style, cases, fault) in (Faults { subject: &whole, version }).jobs() {
            let section = style.section(&Subject { cases, names: whole.names.clone(), ..whole });
            let batch = Batch {
                style,
                targets: targets.clone(),
                options: target.options_for(&instance.spelling.gate),
                fault: fault.map(|fault| fault.reason.as_str()),
                is_optimised: section.is_optimised,
                owner: fault.filter(|fault| fault.step != Step::Range).map(|_| op.name.as_str()),
            };
            match all.iter_mut().find(|own| own.0.can_take(&batch, own.1 == section)) {
                Some(same) => same.0.targets.extend(batch.targets),
                None if section.is_empty() => {}
                None => all.push((batch, section)),
            }
        }
    }
    all.iter_mut().for_each(|own| own.0.narrow());
    all
}

/// Whether an op's tests are sure to be the same on both chips.
pub fn are_alike<'a>(op: &Op, left: &'a Target, right: &'a Target) -> bool {
    let identity = |target: &'a Target| {
        let tools = &target.toolchain;
        let printing =
            (&tools.registers, &tools.syntax, tools.has_global_isel, tools.has_assembler);
        let instance = op.on(&target.name).map(std::sync::Arc::as_ptr);
        (instance, &target.triple, &tools.languages, &tools.faults, printing)
    };
    identity(left) == identity(right)
}

/// The targets in groups that are alike.
fn alike<'a>(op: &Op, targets: &[&'a Target]) -> Vec<Vec<&'a Target>> {
    let mut groups: Vec<Vec<&Target>> = Vec::new();
    for target in targets {
        match groups.iter_mut().find(|group| are_alike(op, group[0], target)) {
            Some(group) => group.push(target),
            None => groups.push(vec![target]),
        }
    }
    groups
}

impl<'a> Faults<'_, 'a> {
    fn find(&self, case: &'a Case, step: Step) -> Option<&'a KnownFault> {
        let strikes = |fault: &&KnownFault| {
            let has_type = |scalar| {
                let (call, scalar) = (self.subject.call(case), IrType::from(scalar));
                call.is_some_and(|call| call.types().any(|ty| *ty.scalar() == scalar))
            };
            fault.step == step
                && fault.versions.contains(&self.version)
                && fault.with.as_ref().is_none_or(has_type)
        };
        case.faults.iter().chain(&self.subject.target.toolchain.faults).find(strikes)
    }

    /// The cases that `step` gets right. Of the others, the first with each fault becomes a job.
    fn sift(
        &self,
        cases: &[&'a Case],
        step: Step,
        style: Style,
        jobs: &mut Vec<Job<'a>>,
    ) -> Vec<&'a Case> {
        let faulty = cases.iter().filter_map(|case| Some((*case, self.find(case, step)?)));
        let faulty = faulty.unique_by(|own| &own.1.reason);
        jobs.extend(faulty.map(|(case, fault)| (style, vec![case], Some(fault))));
        cases.iter().copied().filter(|case| self.find(case, step).is_none()).collect()
    }

    fn jobs(&self) -> Vec<Job<'a>> {
        let mut jobs = Vec::new();
        let (tools, all) = (&self.subject.target.toolchain, &self.subject.cases);
        if self.subject.instance.spelling.builtin.is_some() {
            self.clang_jobs(&mut jobs);
        } else {
            jobs.push((Style::WrongProcessor, all.clone(), None));
        }
        self.llc_jobs(&mut jobs);
        let verified = self.sift(all, Step::Verifier, Style::Verifier, &mut jobs);
        jobs.push((Style::Verifier, verified, None));
        if tools.has_assembler && self.subject.instance.spelling.pattern.is_none() {
            let assembled = self.sift(all, Step::Assembler, Style::Assembler, &mut jobs);
            jobs.push((Style::AssemblerErrors, assembled.clone(), None));
            jobs.push((Style::Assembler, assembled, None));
        }
        jobs.retain(|job| !job.1.is_empty());
        jobs
    }

    /// The last language is the one that is tested on every target, and for errors.
    fn clang_jobs(&self, jobs: &mut Vec<Job<'a>>) {
        let languages = &self.subject.target.toolchain.languages;
        let Some(&main) = languages.last() else { return };
        let cases = self.sift(&self.subject.cases, Step::Clang, Style::Clang(main), jobs);
        let styles = languages.iter().map(|language| Style::Clang(*language));
        let errors = [Style::WrongTarget(main), Style::Lowering(main)];
        jobs.extend(styles.chain(errors).map(|style| (style, cases.clone(), None)));
        let refused = self.sift(&cases, Step::Constant, Style::Sema(main), jobs);
        jobs.push((Style::Sema(main), refused, None));
        self.sift(&cases, Step::Range, Style::UncheckedRange(main), jobs);
    }

    fn llc_jobs(&self, jobs: &mut Vec<Job<'a>>) {
        let is_pattern = self.subject.instance.spelling.pattern.is_some();
        let llc = |selectors| if is_pattern { Style::Pattern } else { Style::Llc(selectors) };
        let mut cases = self.sift(&self.subject.cases, Step::Llc, llc(Selectors::Dag), jobs);
        if self.subject.target.toolchain.has_global_isel && !is_pattern {
            let both = self.sift(&cases, Step::GlobalIsel, llc(Selectors::Global), jobs);
            cases.retain(|case| self.find(case, Step::GlobalIsel).is_some());
            jobs.push((llc(Selectors::Both), both, None));
        }
        jobs.push((llc(Selectors::Dag), cases, None));
    }
}

impl<'a> Subject<'a> {
    pub fn call(&self, case: &Case) -> Option<Call> {
        Some(Call::new(self.instance, case.intrinsic.as_ref()?, &case.setting))
    }

    /// The position of the immediate that an operand is, if LLVM wants a constant for it.
    pub fn constant(&self, used: &Use) -> Option<usize> {
        let Slot::Param(param) = used.slot else { return None };
        self.instance.params[param].is_constant().then_some(param)
    }

    pub fn function(&self) -> String {
        format!("test_{}", self.op.name)
    }

    /// The name of the function for one case ends in the values of the immediates.
    pub fn function_for(&self, case: &Case) -> String {
        let values = self.instance.immediates().map(|own| case.setting[own.0]);
        match values.map(|value| value.to_string().replace('-', "m")).join("_") {
            values if values.is_empty() => self.function(),
            values => format!("{}__{values}", self.function()),
        }
    }

    /// An operand's name in C and in IR.
    pub fn local(&self, slot: Slot) -> String {
        match slot {
            Slot::Result => "out".to_owned(),
            Slot::Param(param) => self.param(param),
        }
    }

    pub fn param(&self, param: usize) -> String {
        self.names[param].clone()
    }

    /// Its name as a variable of FileCheck. Only upper case is used, unless that would clash.
    pub fn variable(&self, slot: Slot) -> String {
        let own = self.local(slot);
        let upper = own.to_ascii_uppercase();
        let is_taken = ["OUT", "ENTRY"].contains(&&*upper) && slot != Slot::Result
            || upper.starts_with("TMP")
            || upper.contains("_ADDR")
            || self.names.iter().filter(|name| name.eq_ignore_ascii_case(&own)).count() > 1;
        if is_taken { format!("_{own}_") } else { upper }
    }

    /// Each immediate that `layer` checks, with a setting in which it alone is past its range.
    pub fn beyond(&self, layer: Layer) -> impl Iterator<Item = (usize, Vec<i64>)> {
        let checks = self.instance.spelling.range_checks.iter();
        let params = checks.filter(move |check| check.layer == layer).map(|check| check.param);
        params.filter_map(|param| Some((param, self.past_range(param)?)))
    }

    pub fn past_range(&self, param: usize) -> Option<Vec<i64>> {
        let mut setting = self.cases[0].setting.clone();
        setting[param] =
            self.instance.params[param].immediate().filter(|own| !own.in_register)?.beyond()?;
        Some(setting)
    }
}

impl<'a> Batch<'a> {
    pub fn target(&self) -> &'a Target {
        self.targets[0]
    }

    fn reach(&self) -> Reach {
        match self.style.reach(self.target()) {
            Reach::Every if self.fault.is_some() => Reach::First,
            reach => reach,
        }
    }

    /// Whether another batch of the same op adds nothing but its targets.
    fn can_take(&self, other: &Self, is_same_text: bool) -> bool {
        (self.style, self.fault, &self.target().triple)
            == (other.style, other.fault, &other.target().triple)
            && (self.reach() == Reach::Arch || is_same_text && self.options == other.options)
    }

    fn narrow(&mut self) {
        match self.reach() {
            Reach::Every => self.targets.sort_by_key(|target| (target.name.len(), &target.name)),
            Reach::First => self.targets.truncate(1),
            Reach::Arch => {
                self.targets.truncate(1);
                self.options.clear();
            }
        }
    }

    /// The targets as far as they matter to the commands.
    fn named_targets(&self) -> &[&'a Target] {
        if self.reach() == Reach::Arch { &[] } else { &self.targets }
    }

    /// The path without its extension, and the extension.
    pub fn path(&self, family: &str) -> (String, &'static str) {
        let place = self.style.place(self.target());
        let ends = [self.named_targets().first(), self.named_targets().last()];
        let targets = ends.into_iter().flatten().map(|target| target.name.as_str()).dedup();
        let words = [family].into_iter().chain(self.owner).chain(targets);
        let words = words.chain(self.options.iter().map(String::as_str)).chain(place.suffix);
        let stem = words.chain(self.fault.map(|_| "fault")).join("-").replace(':', "_");
        (format!("{}/{}{stem}", place.folder, place.prefix), place.extension)
    }

    fn key(&self) -> impl Eq + Hash {
        let targets = self.named_targets().iter().map(|target| &target.name).collect_vec();
        let arch = (&self.target().triple, &self.target().toolchain.oldest);
        (self.style, arch, targets, &self.options, self.fault, self.is_optimised, self.owner)
    }
}

impl PartialEq for Batch<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Batch<'_> {}

impl Hash for Batch<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}
