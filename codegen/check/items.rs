//! Collects the items of all files under their names, and expands `for` families.
//!
//! Invariant: every member keeps its family's span and its own bindings, so a later error can say
//! which member went wrong.

use super::budget::too_large;
use super::scope::{Scope, Sight, Thunk};
use super::value::Value;
use super::{Checker, Eval};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::model::FloatType;
use crate::source::{Sources, Span};
use crate::syntax::Tree;
use crate::syntax::ast::{self, BlockKind, Pattern, Statement, StatementKind, Template};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::rc::Rc;
use std::sync::Arc;

/// Roughly what a member of a family takes once it is checked, less its graphs and layouts.
const MEMBER_BYTES: usize = 2_048;

#[derive(Default)]
pub struct Items<'a> {
    /// The spec's own names, then the built-in catalogue's.
    globals: [IndexMap<Rc<str>, (Global<'a>, Span), FxBuildHasher>; 2],
    pub functions: Vec<FunctionItem<'a>>,
    pub formats: Vec<(Declaration<'a, ast::Block>, FormatState)>,
    pub chips: Vec<Declaration<'a, ast::Block>>,
    pub ops: Vec<Rc<Declaration<'a, ast::Op>>>,
    /// `example`s that stand outside any op.
    pub examples: Vec<Declaration<'a, ast::Clause>>,
    /// Every name that some `arch` or `target` binds.
    pub target_names: FxHashSet<Rc<str>>,
    pub trees: &'a [Tree],
    pub broken: Vec<Span>,
}

#[derive(Clone)]
pub enum Global<'a> {
    Let(Rc<Thunk<'a>>, &'a Pattern),
    Function(usize),
    Format(usize),
    Chip(usize),
}

pub struct FunctionItem<'a> {
    pub syntax: &'a ast::Function,
    pub doc: &'a str,
    /// Whether it stands in an `arch` or a `target`, and so sees the target's names.
    pub sees_target: bool,
}

pub enum FormatState {
    Pending,
    Running,
    Done(Arc<FloatType>),
}

/// One member of what may be a family.
pub struct Declaration<'a, T> {
    pub name: Rc<str>,
    pub syntax: &'a T,
    pub family: Family<'a>,
}

#[derive(Clone)]
pub struct Family<'a> {
    pub doc: &'a str,
    /// The whole item, its `for`s included.
    pub span: Span,
    pub scope: Scope<'a>,
    pub bindings: Vec<(String, String)>,
}

impl<'a> Items<'a> {
    pub fn global(&self, name: &str, in_library: bool) -> Option<Global<'a>> {
        self.globals[usize::from(in_library)].get(name).map(|entry| entry.0.clone())
    }

    /// Each item that the spec's own files can name, with the place of its name.
    pub fn visible(&self) -> impl Iterator<Item = (&Rc<str>, &(Global<'a>, Span))> {
        let library = self.globals[1].iter().filter(|entry| !self.globals[0].contains_key(entry.0));
        library.chain(&self.globals[0])
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.visible().map(|entry| entry.0).chain(&self.target_names).map(|name| &**name)
    }

    /// Whether an item that did not parse looks as if it declares `name`.
    pub fn may_be_in_broken_item(&self, name: &str, sources: &Sources) -> bool {
        self.broken.iter().any(|span| {
            let words = sources.text(*span).split(|c: char| !c.is_alphanumeric() && c != '_');
            let mut pairs = words.filter(|word| !word.is_empty()).tuple_windows();
            pairs.any(|(keyword, word)| {
                word == name && ["fn", "let", "format", "arch", "target"].contains(&keyword)
            })
        })
    }
}

impl<'a> Checker<'a> {
    /// Families are expanded last, so that they can use any name whatever the order of the files.
    pub fn collect(&mut self, trees: &'a [Tree]) {
        self.items.trees = trees;
        self.items.broken = trees.iter().flat_map(|tree| tree.broken.iter().copied()).collect();
        self.items.target_names.insert("target".into());
        let round = |item: &&Statement| match (&item.kind, &innermost(item).kind) {
            (_, StatementKind::Op(_) | StatementKind::Clause(_)) => 2,
            (StatementKind::Repeat(..), _) => 1,
            _ => 0,
        };
        for item in trees.iter().flat_map(|tree| &tree.items).sorted_by_key(round) {
            if round(&item) == 2 && self.sources.file(item.span.file).is_library {
                continue;
            }
            let family = Family {
                doc: &item.doc,
                span: item.span,
                scope: Scope::new(Sight::Late),
                bindings: vec![],
            };
            self.attempt(&family, None, |checker| checker.expand(item, family.clone(), &mut 0));
        }
        // Users may name an op or a chip in any letter case.
        let mut seen = FxHashMap::default();
        for op in self.items.ops.clone() {
            if let Some(first) = seen.insert(op.name.to_ascii_lowercase(), op.syntax.name.span) {
                self.report(&op.family, None, twice(&op.name, op.syntax.name.span, first).into());
            }
        }
        let chips = self.items.visible().filter(|(_, own)| matches!(own.0, Global::Chip(_)));
        seen.clear();
        for (name, span) in chips.map(|(name, own)| (name.clone(), own.1)).collect_vec() {
            if let Some(first) = seen.insert(name.to_ascii_lowercase(), span) {
                self.report_once(twice(&name, span, first));
            }
        }
    }

    fn expand(
        &mut self,
        item: &'a Statement,
        mut family: Family<'a>,
        members: &mut usize,
    ) -> Eval<()> {
        if !item.doc.is_empty() {
            family.doc = &item.doc;
        }
        match &item.kind {
            StatementKind::Repeat(loops, inner) => {
                self.repeat(loops, &family.scope, &mut |checker, scope| {
                    *members += 1;
                    if *members > limits::MEMBERS {
                        let message =
                            format!("this family has more than {} members", limits::MEMBERS);
                        return Err(too_large(
                            item.span,
                            message,
                            "make some of its variables immediates",
                        ));
                    }
                    let mut member = Family { scope: scope.clone(), ..family.clone() };
                    for name in loops.iter().flat_map(|one| one.pattern.names()) {
                        member.bindings.push((
                            name.text.to_string(),
                            checker.lookup_as_spelt(name, scope)?.to_string(),
                        ));
                    }
                    let bindings =
                        member.bindings.iter().map(|(name, value)| 128 + name.len() + value.len());
                    checker
                        .budget
                        .keep(MEMBER_BYTES + member.doc.len() + 2 * bindings.sum::<usize>());
                    checker.expand(inner, member, members)
                })
            }
            StatementKind::Op(syntax) => {
                let name = self.item_name(&syntax.name, &family.scope)?;
                self.items.ops.push(Rc::new(Declaration { name, syntax, family }));
                Ok(())
            }
            StatementKind::Block(syntax) => {
                let name = self.item_name(&syntax.name, &family.scope)?;
                let declaration = Declaration { name: name.clone(), syntax, family };
                let global = if syntax.kind == BlockKind::Format {
                    self.items.formats.push((declaration, FormatState::Pending));
                    Global::Format(self.items.formats.len() - 1)
                } else if self.items.chips.len() == limits::CHIPS {
                    let message = format!("the spec has more than {} chips", limits::CHIPS);
                    self.budget.is_spent = true;
                    return Err(too_large(syntax.name.span, message, "split the spec"));
                } else {
                    self.items.chips.push(declaration);
                    self.collect_target_names(syntax)?;
                    Global::Chip(self.items.chips.len() - 1)
                };
                self.declare(name, syntax.name.span, global)
            }
            StatementKind::Clause(syntax) if &*syntax.word.text == "example" => {
                self.items.examples.push(Declaration { name: "".into(), syntax, family });
                Ok(())
            }
            StatementKind::Clause(clause) => Err(Diagnostic::new(
                clause.word.span,
                format!("`{}` does not start an item", clause.word.text),
            )
            .suggest(
                &clause.word.text,
                ["op", "fn", "let", "for", "format", "arch", "target", "example"]
                    .into_iter()
                    .filter(|_| !super::clause_words().any(|word| *word == *clause.word)),
                "a clause belongs in the body of an op",
            )
            .into()),
            _ if *members > 0 => {
                Err(Diagnostic::new(item.span, "`for` cannot repeat a `let` or a `fn`")
                    .help("build a list instead, as in `let xs = [for i in 0..4: ...]`")
                    .into())
            }
            StatementKind::Function(syntax) => {
                self.items.functions.push(FunctionItem {
                    syntax,
                    doc: &item.doc,
                    sees_target: false,
                });
                self.declare(
                    syntax.name.text.clone(),
                    syntax.name.span,
                    Global::Function(self.items.functions.len() - 1),
                )
            }
            StatementKind::Let(pattern, expr) => {
                let global = Global::Let(Thunk::new(expr, family.scope), pattern);
                pattern
                    .names()
                    .into_iter()
                    .try_for_each(|name| self.declare(name.text.clone(), name.span, global.clone()))
            }
        }
    }

    fn declare(&mut self, name: Rc<str>, span: Span, global: Global<'a>) -> Eval<()> {
        let layer = &mut self.items.globals[usize::from(self.sources.file(span.file).is_library)];
        if let Some((_, first)) = layer.get(&name) {
            return Err(twice(&name, span, *first).into());
        }
        layer.insert(name, (global, span));
        Ok(())
    }

    fn item_name(&mut self, template: &'a Template, scope: &Scope<'a>) -> Eval<Rc<str>> {
        match self.template(template, scope)? {
            Value::Text(name) if is_identifier(&name) => Ok(name),
            other => Err(Diagnostic::new(
                template.span,
                format!("`{}` is not a valid name", other.to_string().escape_debug()),
            )
            .help("a name starts with a letter, and has at most 200 letters, digits and `_`")
            .into()),
        }
    }
}

/// The statement inside any `for`s.
pub fn innermost(statement: &Statement) -> &Statement {
    match &statement.kind {
        StatementKind::Repeat(_, inner) => innermost(inner),
        _ => statement,
    }
}

pub fn is_identifier(text: &str) -> bool {
    text.len() <= 200
        && text.trim_start_matches('_').starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub fn twice(name: &str, span: Span, first: Span) -> Diagnostic {
    let error = Diagnostic::new(span, format!("`{name}` is declared twice"));
    if span == first {
        error.help("splice each of the family's variables into the name")
    } else {
        error.related(first, "first declared here").help("rename one of them")
    }
}
