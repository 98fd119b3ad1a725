//! Resolves, expands and type-checks a spec, and leaves the model.
//!
//! This is the first of two stages. It evaluates all that can be known from the spec: types,
//! names, layouts, the lengths of lists and recursion. What depends on an op's operands is left
//! as a graph of primitives.
//!
//! Promise: one run finds every error, and a mistake that a family shares is reported once.

mod arguments;
mod body;
mod budget;
mod builder;
mod builtins;
mod calls;
mod example;
mod example_call;
mod expr;
mod fields;
mod format;
mod group;
mod halves;
mod harness;
mod immediates;
mod items;
mod layout;
mod matrix;
mod mistakes;
mod op;
mod operators;
mod pattern;
mod scope;
mod select;
mod semantics;
mod signature;
mod spelling;
mod survey;
mod target;
mod toolchain;
mod types;
mod value;
mod vocabulary;

pub use survey::{Seen, Survey, own_names, survey};

use crate::diagnostic::Diagnostic;
use crate::model::graph::NodeId;
use crate::model::{Catalogue, Evidence, Op};
use crate::source::{Sources, Span};
use crate::syntax::{self, Tree};
use globset::GlobSet;
use items::{Family, Global};
use itertools::Itertools;
use op::Member;
use std::rc::Rc;

/// Which ops to check. The rest are not looked at, which is what makes one op quick to start.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Keep the ops of which some name matches.
    pub only: Option<GlobSet>,
    /// Keep the ops that have this name: their own, or a builtin's, intrinsic's or instruction's.
    pub name: Option<String>,
    /// Keep the ops that have one of these as their own name.
    pub ops: Option<Vec<String>>,
    /// Keep the ops of this chip, and only on it.
    pub target: Option<String>,
    /// Whether to run the examples too.
    pub run_examples: bool,
}

/// Checks a spec.
pub fn check(sources: &Sources, selection: &Selection) -> Result<Catalogue, Vec<Diagnostic>> {
    halves::check(sources, selection)
        .map_or_else(|| with_checker(sources, |checker| checker.catalogue(selection)), Ok)
}

/// Every name of every op, for suggestions.
pub fn op_names(sources: &Sources) -> Vec<String> {
    let names = with_checker(sources, |checker| {
        checker.items.ops.clone().iter().flat_map(|op| checker.all_names(op, None)).collect()
    });
    names.unwrap_or_default()
}

/// The words that start a clause of an op, a format or a chip.
pub fn clause_words() -> impl Iterator<Item = &'static str> {
    op::CLAUSES.iter().chain(format::CLAUSES.iter()).chain(target::CLAUSES).copied().unique()
}

fn with_checker<T>(
    sources: &Sources,
    work: impl FnOnce(&mut Checker) -> T,
) -> Result<T, Vec<Diagnostic>> {
    let (result, errors) = with_errors(sources, work);
    if errors.is_empty() { Ok(result) } else { Err(errors) }
}

fn with_errors<T>(sources: &Sources, work: impl FnOnce(&mut Checker) -> T) -> (T, Vec<Diagnostic>) {
    syntax::on_deep_stack(|| {
        let trees: Vec<Tree> =
            sources.files().map(|(id, file)| syntax::parse(id, &file.text)).collect();
        let mut checker = Checker::new(sources);
        checker.collect(&trees);
        let result = work(&mut checker);
        (result, checker.mistakes.into_diagnostics(&trees))
    })
}

type Eval<T> = Result<T, Fault>;

/// Why an evaluation stopped.
#[derive(Debug)]
enum Fault {
    Error(Diagnostic),
    /// The value of this node was needed now. That is an error unless immediates alone decide it.
    NotStatic(NodeId, Diagnostic),
    /// Evaluate again for each value of these immediates.
    NeedsImmediates(Vec<usize>),
    /// A function cannot take a whole run of a list at once.
    NeedsElements,
    /// The cause has been reported already.
    Reported,
}

impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error)
    }
}

struct Checker<'a> {
    sources: &'a Sources,
    items: items::Items<'a>,
    mistakes: mistakes::Mistakes,
    /// The graph being built.
    builder: builder::Builder,
    /// What the evaluation under way has cited.
    evidence: Vec<Rc<Evidence>>,
    targets: target::Targets<'a>,
    calls: calls::Memo,
    layouts: layout::Memo,
    sparse_rows: matrix::Memo,
    pattern: pattern::PatternState,
    /// For an editor, what each use of a name has stood for.
    seen: Option<rustc_hash::FxHashMap<Span, Seen>>,
    budget: budget::Budget,
}

impl<'a> Checker<'a> {
    fn new(sources: &'a Sources) -> Self {
        Self {
            sources,
            items: Default::default(),
            mistakes: Default::default(),
            builder: Default::default(),
            evidence: Default::default(),
            targets: Default::default(),
            calls: Default::default(),
            layouts: Default::default(),
            sparse_rows: Default::default(),
            pattern: Default::default(),
            seen: None,
            budget: Default::default(),
        }
    }

    fn catalogue(&mut self, selection: &Selection) -> Catalogue {
        let mut catalogue = self.declarations(selection);
        let members = self.select(selection);
        catalogue.ops = self.ops(&members, selection);
        self.check_the_rest(selection);
        catalogue
    }

    /// Checks these ops, and runs their examples if the selection asks for that.
    fn ops<'m>(
        &mut self,
        members: impl IntoIterator<Item = &'m Rc<Member<'a>>>,
        selection: &Selection,
    ) -> Vec<Op>
    where
        'a: 'm,
    {
        let ops = members.into_iter().filter_map(|member| self.op(member, selection)).collect_vec();
        if selection.run_examples {
            self.run_calls(&ops);
        }
        ops
    }

    /// The formats and the targets. It also checks the `let`s.
    fn declarations(&mut self, selection: &Selection) -> Catalogue {
        let mut catalogue = Catalogue::default();
        let visible = self
            .items
            .visible()
            .map(|(text, (global, span))| (text.clone(), global.clone(), *span));
        for (text, global, span) in visible.collect_vec() {
            let (name, item) = (syntax::ast::Name { text, span }, Family::alone(span));
            match global {
                Global::Format(format) => {
                    catalogue
                        .formats
                        .extend(self.attempt(&item, None, |own| own.format(format, &name)));
                }
                Global::Chip(chip) => {
                    catalogue
                        .targets
                        .extend(self.attempt(&item, None, |own| own.target(chip)).flatten());
                }
                Global::Let(..) if selection.name.is_none() => {
                    self.attempt(&item, None, |own| own.lookup_as_spelt(&name, &item.scope));
                }
                _ => {}
            }
        }
        // An op can reach a built-in format whose name the spec has taken for something else.
        for index in 0..self.items.formats.len() {
            let declaration = &self.items.formats[index].0;
            let (text, span) = (declaration.name.clone(), declaration.syntax.name.span);
            if self.sources.file(span.file).is_library && self.items.global(&text, false).is_some()
            {
                let name = syntax::ast::Name { text, span };
                let hidden =
                    self.attempt(&Family::alone(span), None, |own| own.format(index, &name));
                catalogue.formats.extend(hidden.filter(|own| !catalogue.formats.contains(own)));
            }
        }
        catalogue
    }

    /// What belongs to no op.
    fn check_the_rest(&mut self, selection: &Selection) {
        if selection.run_examples {
            self.run_conditions();
        }
        if selection.name.is_none() && selection.only.is_none() {
            self.check_unevaluated();
        }
    }
}

impl Family<'_> {
    fn alone(span: Span) -> Self {
        Self { doc: "", span, scope: scope::Scope::new(scope::Sight::Late), bindings: Vec::new() }
    }
}
