//! Checks one member of a family on each of its targets.

use super::body::strays;
use super::immediates::Choices;
use super::items::{Declaration, innermost};
use super::scope::{Binding, Scope, Sight};
use super::target::Reads;
use super::value::Value;
use super::{Checker, Eval, Fault, Selection, semantics};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::model::{Evidence, Instance, Level, Op, Origin, Rating};
use crate::syntax::ast::{self, StatementKind};
use itertools::Itertools;
use std::rc::Rc;
use std::sync::Arc;

pub const CLAUSES: &[&str] = &[
    "on",
    "lanes",
    "gate",
    "clang",
    "llvm",
    "asm",
    "ir",
    "assume",
    "ret",
    "write",
    "keep",
    "example",
    "since",
    "fault",
    "checked",
    "attribute",
    "c_type",
    "probe",
];

/// Roughly what a parameter takes, once by itself and once in the spellings of each case.
const PART_BYTES: usize = 256;

pub type Member<'a> = Declaration<'a, ast::Op>;

/// One member on one target.
pub struct OpSite<'a> {
    pub syntax: &'a ast::Op,
    /// The family's variables, `name`, `lanes` and the target's names.
    pub scope: Scope<'a>,
    pub lanes: usize,
    /// By parameter position.
    pub choices: Vec<Option<Choices>>,
}

impl<'a> Checker<'a> {
    pub fn answers_alike(&mut self, chip: usize, reads: &Reads) -> bool {
        reads
            .iter()
            .all(|(name, answer)| self.target_name(chip, name).is_ok_and(|own| own == *answer))
    }

    pub fn op(&mut self, member: &Member<'a>, selection: &Selection) -> Option<Op> {
        for stray in strays(&member.syntax.body, "an op", CLAUSES) {
            self.report(&member.family, None, stray.into());
        }
        let (mut instances, mut distinct) =
            (Vec::new(), Vec::<(Reads, Option<Arc<Instance>>)>::new());
        for (chip, target) in self.targets_of(member, selection.target.as_deref()) {
            let alike = distinct.iter().position(|(reads, _)| self.answers_alike(chip, reads));
            let position = alike.unwrap_or_else(|| {
                self.targets.reads.clear();
                let instance = self.instance(member, chip, &target.name).map(Arc::new);
                distinct.push((self.targets.reads.drain(..).collect(), instance));
                distinct.len() - 1
            });
            instances.extend(distinct[position].1.clone().map(|instance| (target, instance)));
        }
        let (family, template) = (&member.family, member.syntax.name.span);
        let file = self.sources.file(family.span.file);
        let origin = Origin {
            file: file.relative.clone(),
            path: file.path.clone(),
            line: self.sources.line(template),
            span: family.span,
            template: self.quote(template),
            bindings: family.bindings.clone(),
        };
        (!instances.is_empty()).then(|| Op {
            name: member.name.to_string(),
            doc: family.doc.to_owned(),
            origin,
            instances,
        })
    }

    pub fn site(&mut self, member: &Member<'a>, chip: usize) -> Eval<OpSite<'a>> {
        let (syntax, mut scope) = (member.syntax, member.family.scope.seeing(Sight::Of(chip)));
        if scope.local("name").is_none() {
            scope.bind(&"name".into(), Binding::Value(Value::Text(member.name.clone())));
        }
        let name = ast::Name { text: "lanes".into(), span: syntax.name.span };
        let lanes = match self.clause_value(&syntax.body, &scope, "lanes")? {
            Some(given) => self.int_within(&given.value, 1, limits::LANES, given.span)?,
            None => {
                let inherited = self.read_target_name(chip, &name)?.ok_or(Fault::Reported)?;
                self.int_within(&inherited, 1, limits::LANES, name.span)?
            }
        };
        scope.bind(&name.text, Binding::Value(Value::Int(lanes as i128)));
        let choices = self.choices(syntax, &scope)?;
        Ok(OpSite { syntax, scope, lanes, choices })
    }

    /// Each part is tried even if another fails, so that one run reports them all.
    fn instance(&mut self, member: &Member<'a>, chip: usize, target: &str) -> Option<Instance> {
        let (family, target) = (&member.family, Some(target));
        let site = self.attempt(family, target, |own| own.site(member, chip))?;
        let (signature, layout_evidence) = self.citing(|own| {
            let params = (0..site.syntax.params.len())
                .map(|index| own.attempt(family, target, |own| own.param(&site, index)));
            let params = params.collect_vec().into_iter().collect::<Option<Vec<_>>>();
            let result = own.attempt(family, target, |own| own.result_operand(&site));
            params.zip(result)
        });
        let (params, result) = signature?;
        let mut instance = Instance {
            lanes: site.lanes,
            params,
            result,
            semantics: None,
            semantics_text: self.semantics_text(site.syntax),
            keep: None,
            evidence: Rating::default(),
            layout_evidence: Rating::default(),
            spelling: Default::default(),
            examples: Vec::new(),
        };
        let spelling = self.attempt(family, target, |own| own.spelling(&site, &instance));
        let keep = self.attempt(family, target, |own| own.keep(&site, &instance));
        let (semantics, evidence) =
            self.citing(|own| own.attempt(family, target, |own| own.semantics(&site, &instance)));
        instance.semantics = semantics?;
        instance.examples = self.attempt(family, target, |own| own.examples(&site, &instance))?;
        (instance.spelling, instance.keep) = (spelling?, keep?);
        if instance.semantics.is_some() {
            instance.evidence = rating(&evidence);
        }
        let is_dealt = instance.operands().any(|own| own.lanes > 1);
        instance.layout_evidence =
            if is_dealt { rating(&layout_evidence) } else { instance.evidence.clone() };
        self.evidence.clear();
        let parts = instance.params.len() * (1 + instance.spelling.cases.len());
        self.budget
            .keep(size_of::<Instance>() + instance.semantics_text.len() + parts * PART_BYTES);
        Some(instance)
    }

    /// `keep c`
    fn keep(&mut self, site: &OpSite<'a>, instance: &Instance) -> Eval<Option<usize>> {
        let scope = site.scope_with(&site.unfixed(), |index, _| {
            Binding::Value(Value::Pointer(index, Rc::new(instance.params[index].carrier())))
        });
        let Some(given) = self.clause_value(&site.syntax.body, &scope, "keep")? else {
            return Ok(None);
        };
        let size = |operand: Option<&crate::model::Operand>| operand.map(|own| own.bytes());
        match given.value {
            Value::Pointer(index, _)
                if instance.is_wave_op()
                    && instance.result.is_some()
                    && size(instance.params[index].register())
                        == size(instance.result.as_ref()) =>
            {
                Ok(Some(index))
            }
            _ => Err(Diagnostic::new(
                given.span,
                "`keep` names a matrix operand of the result's size",
            )
            .help("its bits fill the slots that the result's layout leaves out")
            .into()),
        }
    }

    /// The clauses that give the meaning, with the `let`s that they mention.
    fn semantics_text(&self, op: &ast::Op) -> String {
        let mut kept: Vec<String> = Vec::new();
        for statement in op.body.iter().rev() {
            let is_mentioned = |name: &&ast::Name| {
                let is_gap = |c: char| !c.is_alphanumeric() && c != '_';
                kept.iter().flat_map(|text| text.split(is_gap)).any(|word| *word == *name.text)
            };
            let is_meaning = match &innermost(statement).kind {
                StatementKind::Clause(clause) => ["assume", "keep"]
                    .iter()
                    .chain(&semantics::CLAUSES)
                    .any(|word| **word == *clause.word.text),
                StatementKind::Let(pattern, _) => pattern.names().iter().any(is_mentioned),
                _ => false,
            };
            kept.extend(is_meaning.then(|| self.quote(statement.span)));
        }
        kept.iter().rev().join("\n")
    }
}

/// What cites nothing is a guess, and says so.
fn rating(cited: &[Rc<Evidence>]) -> Rating {
    let unstated = cited
        .is_empty()
        .then(|| Evidence { level: Level::Assumed, source: "the spec cites no source".to_owned() });
    Rating::new(cited.iter().map(|own| (**own).clone()).chain(unstated).collect())
}
