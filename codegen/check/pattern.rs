//! An op's `ir` clause, which gives both a pattern's IR and its meaning.

use super::body::sole_value;
use super::expr::Given;
use super::op::OpSite;
use super::scope::Binding;
use super::value::Value;
use super::{Checker, Eval};
use crate::diagnostic::Diagnostic;
use crate::model::{Instance, IrStep, Operand, Pattern, ScalarType};
use crate::source::Span;
use crate::syntax::ast::Binary;

/// What an `ir` clause is being evaluated for.
#[derive(Default)]
pub struct PatternState {
    /// For its meaning: the type of each element.
    pub element: Option<ScalarType>,
    /// For its IR: the steps so far.
    steps: Option<Vec<IrStep>>,
}

impl PatternState {
    pub fn is_active(&self) -> bool {
        self.element.is_some() || self.steps.is_some()
    }
}

impl<'a> Checker<'a> {
    pub fn ir_pattern(&mut self, site: &OpSite<'a>, instance: &Instance) -> Eval<Pattern> {
        let scope = site.scope_with(&site.unfixed(), |index, _| Binding::Value(Value::Ir(index)));
        let clauses = self.clauses(&site.syntax.body, &scope, "ir")?;
        let plain =
            |operand: &Operand| operand.forms.first().to_string() == operand.carrier.to_string();
        let is_uniform = instance.result.as_ref().is_some_and(|result| {
            plain(result)
                && instance.params.iter().all(|param| {
                    param.register().is_some_and(|own| plain(own) && own.carrier == result.carrier)
                })
        });
        let ([(clause, scope)], true) = (&clauses[..], is_uniform) else {
            return Err(Diagnostic::new(
                site.syntax.name.span,
                "a pattern has one `ir`, and all its parameters have its result's type",
            )
            .help("use one scalar or vector type throughout")
            .into());
        };
        self.pattern.steps = Some((0..instance.params.len()).map(IrStep::Param).collect());
        let value = sole_value(clause).and_then(|expr| self.expr(expr, scope));
        let steps = self.pattern.steps.take().unwrap_or_default();
        match value? {
            Value::Ir(last) if last + 1 == steps.len() => Ok(Pattern { steps }),
            other => Err(self.expected("IR instructions, as in `mul(a, b)`", &other, clause.span)),
        }
    }

    /// An IR instruction: a step of the pattern, or what that step computes.
    pub fn ir_instruction(
        &mut self,
        opcode: &'static str,
        args: &[Given],
        span: Span,
    ) -> Eval<Value> {
        match (&mut self.pattern.steps, self.pattern.element.clone(), args) {
            (Some(steps), _, [Given { value: Value::Ir(x), .. }, rest @ ..])
                if rest.iter().all(|y| matches!(y.value, Value::Ir(_))) =>
            {
                steps.push(match rest {
                    [Given { value: Value::Ir(y), .. }] => IrStep::Binary(opcode, *x, *y),
                    _ => IrStep::Branch(*x),
                });
                Ok(Value::Ir(steps.len() - 1))
            }
            (_, Some(_), [only]) => Ok(only.value.clone()),
            (_, Some(element), [x, y]) => {
                let operator = match opcode.trim_start_matches('f') {
                    "add" => Binary::Add,
                    "sub" => Binary::Subtract,
                    _ => Binary::Multiply,
                };
                let exact =
                    self.binary(operator, (x.value.clone(), x.span), (y.value.clone(), y.span))?;
                let narrowing = if opcode.starts_with('f') { "round" } else { "wrap" };
                self.map(&[exact, Value::scalar_type(element)], span, &mut |own, args| {
                    own.narrow(narrowing, args, &[span, span], span)
                })
            }
            _ => Err(Diagnostic::new(
                span,
                format!("`{opcode}` is an IR instruction on the parameters of a pattern"),
            )
            .help("use it in an `ir` clause; elsewhere use the operators")
            .into()),
        }
    }
}
