//! Text to syntax trees.
//!
//! Promise: parsing never fails as a whole. It returns every item that parsed, and one error for
//! each that did not.

pub mod ast;
mod build;
mod errors;
mod format;
pub mod names;
mod tokens;

pub use format::format;

use crate::diagnostic::Diagnostic;
use crate::source::{FileId, Span};
use pest::Parser;

#[derive(pest_derive::Parser)]
#[grammar = "codegen/syntax/grammar.pest"]
struct Grammar;

/// The items of one file.
#[derive(Debug, Default)]
pub struct Tree {
    pub items: Vec<ast::Statement>,
    pub errors: Vec<Diagnostic>,
    /// The items that did not parse. A name that they hold is not reported as missing.
    pub broken: Vec<Span>,
}

/// Parses the text of one spec file.
pub fn parse(file: FileId, text: &str) -> Tree {
    let mut tree = Tree::default();
    let whole = Span::new(file, 0..text.len());
    let pairs = errors::check_nesting(file, text)
        .and_then(|()| errors::check_chains(file, text))
        .and_then(|()| Grammar::parse(Rule::file, text).map_err(|_| errors::explain(whole, text)));
    let pairs = match pairs {
        Ok(pairs) => pairs,
        Err(error) => return Tree { errors: vec![error], broken: vec![whole], ..tree },
    };
    let builder = build::Builder { file };
    for pair in pairs.flat_map(pest::iterators::Pair::into_inner) {
        let span = builder.span(&pair);
        let item = match pair.as_rule() {
            Rule::statement => builder.statement(pair),
            Rule::broken => Err(errors::explain(span, text)),
            _ => continue,
        };
        match item {
            Ok(item) => tree.items.push(item),
            Err(error) => {
                tree.errors.push(error);
                tree.broken.push(span);
            }
        }
    }
    tree
}

/// Runs `work` on a thread whose stack is deep enough for any spec within the limits.
pub(crate) fn on_deep_stack<T: Send>(work: impl Send + FnOnce() -> T) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(crate::limits::STACK_BYTES);
        let finished = thread.spawn_scoped(scope, work).expect("a thread can be started").join();
        finished.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
