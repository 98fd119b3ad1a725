//! What is known of a spec's names apart from its ops: mistakes in code that nothing evaluates,
//! and for an editor the values that each name has had.

use super::body::{has_clause, strays};
use super::scope::{Binding, Scope, Sight};
use super::value::Value;
use super::{Checker, Selection, vocabulary};
use crate::diagnostic::Diagnostic;
use crate::model::Catalogue;
use crate::source::{Sources, Span};
use crate::syntax::Tree;
use crate::syntax::ast::{Name, StatementKind};
use crate::syntax::names::{Meaning, Names};
use rustc_hash::FxHashMap;

/// A use of a name is watched so many times, which keeps a hot loop fast.
const VISITS: usize = 512;
/// The most values that are kept for one use.
const VALUES: usize = 8;

/// All that could be made of a spec, errors or not.
#[derive(Debug)]
pub struct Survey {
    /// Without the ops that have errors.
    pub catalogue: Catalogue,
    pub errors: Vec<Diagnostic>,
    /// By file.
    pub names: Vec<Names>,
    /// The items of all files, those of families included, with the places of their names.
    pub items: Vec<(String, Span)>,
    /// The items that did not parse.
    pub broken: Vec<Span>,
    pub values: FxHashMap<Span, Seen>,
}

/// What one use of a name has stood for.
#[derive(Debug, Default)]
pub struct Seen {
    pub descriptions: Vec<String>,
    visits: usize,
}

/// Checks a spec and runs its examples, for an editor.
pub fn survey(sources: &Sources) -> Survey {
    let (survey, errors) = super::with_errors(sources, |checker| {
        checker.seen = Some(FxHashMap::default());
        Survey {
            catalogue: checker.catalogue(&Selection { run_examples: true, ..Selection::default() }),
            errors: Vec::new(),
            names: checker.items.trees.iter().map(Names::of).collect(),
            items: checker.items.visible().map(|(name, own)| (name.to_string(), own.1)).collect(),
            broken: checker.items.broken.clone(),
            values: checker.seen.take().unwrap_or_default(),
        }
    });
    Survey { errors, ..survey }
}

/// The language's own names, each function with its parameters.
pub fn own_names() -> impl Iterator<Item = (&'static str, Option<&'static [&'static str]>)> {
    vocabulary::names().map(|name| match vocabulary::named(name) {
        Some(Value::Builtin(builtin)) => (name, Some(builtin.params)),
        _ => (name, None),
    })
}

impl Checker<'_> {
    pub fn watch(&mut self, span: Span, value: &Value) {
        let Some(seen) = self.seen.as_mut().map(|all| all.entry(span).or_default()) else { return };
        seen.visits += 1;
        if seen.visits > VISITS || seen.descriptions.len() == VALUES {
            return;
        }
        let describe = |value: &Value| match value {
            Value::Dynamic(node) => {
                self.builder.describe(*node).replace(", known only at run time", "")
            }
            Value::List(_) | Value::Record(_) if value.dynamic_part().is_some() => value.kind(),
            Value::Choice(..) | Value::Evidence(_) | Value::Late(_) => value.kind(),
            Value::Pointer(_, ty) => format!("`{ty}`"),
            Value::Operand(used) => format!("an operand of type `{}`", used.ty),
            known => format!("`{known}`"),
        };
        let description = match value {
            Value::List(items) if value.dynamic_part().is_some() => {
                format!("a list of {}, the first {}", items.len(), describe(&items[0]))
            }
            other => describe(other),
        };
        if !seen.descriptions.contains(&description) {
            seen.descriptions.push(description);
        }
    }

    /// Reports what evaluation has not come across: unknown names, and functions that cannot work.
    pub fn check_unevaluated(&mut self) {
        let files = self.items.trees.iter().zip(self.sources.files());
        for (tree, _) in files.filter(|(_, (_, file))| !file.is_library) {
            self.report_unknown_names(tree);
            broken_functions(tree).into_iter().for_each(|error| self.report_once(error));
        }
    }

    fn report_unknown_names(&mut self, tree: &Tree) {
        let names = Names::of(tree);
        for used in &names.uses {
            let (Meaning::Outer { sees_target }, text) = (used.meaning, &*used.name) else {
                continue;
            };
            if self.mistakes.is_full
                || [false, true]
                    .into_iter()
                    .any(|library| self.items.global(text, library).is_some())
                || sees_target && self.items.target_names.contains(text)
                || vocabulary::named(text).is_some()
            {
                continue;
            }
            let mut scope = Scope::new(Sight::Hidden);
            for local in names.locals_at(used.span.range().start).filter(|own| own.name != text) {
                scope.bind(&local.name.as_str().into(), Binding::Unavailable(""));
            }
            if let super::Fault::Error(error) =
                self.unknown(&Name { text: text.into(), span: used.span }, &scope)
            {
                self.report_once(error);
            }
        }
    }
}

fn broken_functions(tree: &Tree) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for item in &tree.items {
        let StatementKind::Function(function) = &item.kind else { continue };
        let strays = strays(&function.body, "a function", &["ret"]);
        if strays.is_empty() && !has_clause(&function.body, "ret") {
            let Name { text, span } = &function.name;
            errors.push(
                Diagnostic::new(*span, format!("`{text}` returns nothing"))
                    .help("end its body with `ret` and a value"),
            );
        }
        errors.extend(strays);
    }
    errors
}
