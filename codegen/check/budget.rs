//! Holds evaluation within the limits of time and memory.
//!
//! Promise: whatever takes time in proportion to a value's size spends steps for it, and whatever
//! outlives an item is counted, so the limits stop any spec soon.

use super::group::held_bytes;
use super::value::Value;
use super::{Checker, Eval, Fault};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::model::graph::{Graph, Node};
use crate::source::Span;

const SHORTEN: &str = "shorten the lists or the recursion";

#[derive(Default)]
pub struct Budget {
    /// Those of the item under way, and of all before it.
    steps: u64,
    earlier_steps: u64,
    /// What is held apart from lists and records, which count themselves.
    kept_bytes: usize,
    /// The expressions being evaluated.
    depth: usize,
    /// Set once time or memory has run out. Checking the rest would take as long again.
    pub is_spent: bool,
}

impl Budget {
    pub fn start_item(&mut self) {
        self.earlier_steps += std::mem::take(&mut self.steps);
    }

    /// Leaves half of what the whole spec may take to another checker.
    pub fn halve(&mut self) {
        self.earlier_steps += limits::ALL_STEPS / 2;
        self.keep(limits::HELD_BYTES / 2);
    }

    pub fn keep(&mut self, bytes: usize) {
        self.kept_bytes += bytes;
    }

    pub fn keep_graph(&mut self, graph: &Graph) {
        self.keep(graph.nodes.len() * size_of::<Node>());
    }
}

impl Checker<'_> {
    pub fn spend(&mut self, steps: usize, span: Span) -> Eval<()> {
        let budget = &mut self.budget;
        budget.steps += steps as u64;
        let message = if budget.steps > limits::STEPS {
            format!("evaluation takes more than {} steps", limits::STEPS)
        } else if budget.steps + budget.earlier_steps > limits::ALL_STEPS {
            format!("the whole spec takes more than {} steps", limits::ALL_STEPS)
        } else if budget.kept_bytes + held_bytes() > limits::HELD_BYTES {
            format!("the spec needs more than {} MiB", limits::HELD_BYTES >> 20)
        } else if self.builder.graph.nodes.len() > limits::NODES {
            format!("this computes more than {} values at run time", limits::NODES)
        } else {
            return Ok(());
        };
        budget.is_spent = true;
        Err(too_large(span, message, SHORTEN))
    }

    /// Evaluates one expression, within the limits on depth and on the size of its value.
    pub fn within_limits(
        &mut self,
        span: Span,
        evaluate: impl FnOnce(&mut Self) -> Eval<Value>,
    ) -> Eval<Value> {
        self.spend(1, span)?;
        if self.budget.depth >= limits::DEPTH {
            return Err(too_large(
                span,
                format!("evaluation nests more than {} deep", limits::DEPTH),
                "a recursion must end on a condition that does not depend on an operand",
            ));
        }
        self.budget.depth += 1;
        let value = evaluate(self);
        self.budget.depth -= 1;
        let message = match value.as_ref().map(Value::summary) {
            Ok(size) if size.parts > limits::PARTS => {
                format!("this has more than {} elements in all", limits::PARTS)
            }
            Ok(size) if size.depth > limits::DEPTH => {
                format!("this value nests more than {} deep", limits::DEPTH)
            }
            _ => return value,
        };
        Err(too_large(span, message, SHORTEN))
    }

    /// Text that evaluation has made. What is short counts only while a list holds it.
    pub fn made_text(&mut self, text: &str, span: Span) -> Eval<Value> {
        self.budget.keep(text.len().saturating_sub(256));
        self.spend(text.len() / 16, span).map(|()| Value::text(text))
    }
}

/// Refuses an op that the interpreter and the Rust compiler could not get through.
pub fn check_cost(graph: &Graph, span: Span) -> Eval<()> {
    let message = if graph.cost.chain > limits::CHAIN {
        format!("this op has more than {} operations that each wait for the last", limits::CHAIN)
    } else if graph.cost.work > limits::WORK {
        format!("one call of this op takes more than {} operations", limits::WORK)
    } else {
        return Ok(());
    };
    Err(too_large(span, message, "use smaller matrices, or work on whole lists at once"))
}

pub fn check_length(length: usize, span: Span) -> Eval<()> {
    if length > limits::ELEMENTS {
        let message = format!("this has more than {} elements", limits::ELEMENTS);
        return Err(too_large(span, message, "use a shorter list or a smaller matrix"));
    }
    Ok(())
}

pub fn check_text(bytes: usize, span: Span) -> Eval<()> {
    if bytes > limits::TEXT_BYTES {
        let message = format!("this text is longer than {} bytes", limits::TEXT_BYTES);
        return Err(too_large(span, message, "use shorter text"));
    }
    Ok(())
}

pub fn too_large(span: Span, message: String, help: &str) -> Fault {
    Diagnostic::new(span, message).help(help).into()
}
