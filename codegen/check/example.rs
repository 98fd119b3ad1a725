//! `example` clauses, which are tests: in an op a call with its result, elsewhere a condition.

use super::body::sole_value;
use super::example_call::{fails, run};
use super::expr::Given;
use super::items::Family;
use super::op::OpSite;
use super::scope::Scope;
use super::value::Value;
use super::{Checker, Eval};
use crate::diagnostic::Diagnostic;
use crate::eval;
use crate::model::{Elements, Example, Instance, Op, ScalarType};
use crate::source::Span;
use crate::syntax::ast::{Binary, Clause, Expr, ExprKind};
use itertools::Itertools;

impl<'a> Checker<'a> {
    pub fn examples(&mut self, site: &OpSite<'a>, instance: &Instance) -> Eval<Vec<Example>> {
        let mut examples = Vec::new();
        for (clause, scope) in self.clauses(&site.syntax.body, &site.scope, "example")? {
            let given = self.arguments(&clause.arguments, &scope)?;
            // `out: x if condition` leaves the whole example out where the condition is false.
            let has_out = |own: &Given| own.name.as_deref() == Some("out");
            let names_out = clause.arguments.iter().any(|own| matches!(own, crate::syntax::ast::Argument::Named(name, _) if &*name.text == "out"));
            if given.iter().any(has_out) || !names_out {
                examples.push(self.example(site, instance, &given, clause.span)?);
            }
        }
        Ok(examples)
    }

    fn example(
        &mut self,
        site: &OpSite<'a>,
        instance: &Instance,
        given: &[Given],
        span: Span,
    ) -> Eval<Example> {
        let names = || instance.params.iter().map(|param| param.name.as_str()).chain(["out"]);
        let mut values = vec![None; instance.params.len() + 1];
        for own in given {
            let name = own.name.as_deref().unwrap_or("");
            let position = names().position(|known| known == name).ok_or_else(|| {
                Diagnostic::new(
                    own.name_span(),
                    "this is not a value for one of the op's parameters",
                )
                .suggest(
                    name,
                    names(),
                    format!("write `name: value` for any of `{}`", names().join("`, `")),
                )
            })?;
            values[position] = Some(own);
        }
        let mut codes = Vec::new();
        for (index, choices) in site.immediates() {
            if let Some(own) = values[index] {
                let listed = choices
                    .values
                    .as_ref()
                    .and_then(|all| all.iter().position(|value| *value == own.value));
                let code = listed.map_or_else(
                    || self.int(&own.value, own.span),
                    |position| Ok(position as i128),
                )?;
                codes.push((index, code.clamp(i64::MIN.into(), i64::MAX.into()) as i64));
            }
        }
        let setting =
            eval::complete_setting(instance, &codes).map_err(|error| fails(span, &error))?;
        let shape = |kind: Option<&crate::model::Operand>, param: Option<usize>| match (kind, param)
        {
            (Some(operand), _) => {
                operand.forms.get(&setting).ok().map(|form| (form.element.clone(), form.elements()))
            }
            (None, param) => Some((instance.params[param?].carrier().scalar().clone(), usize::MAX)),
        };
        let mut arguments = Vec::new();
        for (index, param) in instance.params.iter().enumerate() {
            arguments.push(match (values[index], shape(param.register(), Some(index))) {
                (Some(own), Some((element, count))) if param.immediate().is_none() => {
                    self.elements(own, &element, count)?
                }
                _ => Elements::All(0),
            });
        }
        let written = instance
            .semantics
            .as_ref()
            .and_then(|table| Some(table.first().write.as_ref()?.pointer));
        let (Some(out), Some((element, count))) =
            (values[instance.params.len()], shape(instance.result.as_ref(), written))
        else {
            return Err(Diagnostic::new(span, "this example has no result to compare")
                .help("add `out: value`, and give the op a `ret` or a `write`")
                .into());
        };
        let expected = self.elements(out, &element, count)?;
        let text = self.quote(span);
        let values: usize = given.iter().map(|own| own.value.summary().parts).sum();
        self.budget.keep(size_of::<Example>() + text.len() + 8 * values + 32 * arguments.len());
        self.spend(values, span)?;
        Ok(Example { span, text, setting, arguments, expected })
    }

    fn elements(&mut self, given: &Given, element: &ScalarType, most: usize) -> Eval<Elements> {
        let bits = |own: &mut Self, value: &Value| match own.fit(value, element, given.span)? {
            Value::Float(_, bits) => Ok(bits),
            Value::Bool(value) => Ok(value.into()),
            other => Ok(own.int(&other, given.span)? as u64 & element.mask()),
        };
        match &given.value {
            Value::List(items) if (1..=most).contains(&items.len()) => Ok(Elements::Leading(
                items.iter().map(|item| bits(self, item)).collect::<Eval<_>>()?,
            )),
            Value::List(_) => {
                Err(self.expected(&format!("from 1 to {most} elements"), &given.value, given.span))
            }
            single => Ok(Elements::All(bits(self, single)?)),
        }
    }

    /// Runs the examples of these ops.
    pub fn run_calls(&mut self, ops: &[Op]) {
        for op in ops {
            let family =
                Family { bindings: op.origin.bindings.clone(), ..Family::alone(op.origin.span) };
            for (instance, targets) in op.behaviours() {
                for example in &instance.examples {
                    self.attempt(&family, Some(&targets[0].name), |_| {
                        run(instance, example).map_err(Into::into)
                    });
                }
            }
        }
    }

    /// Runs the examples that stand outside any op.
    pub fn run_conditions(&mut self) {
        for example in std::mem::take(&mut self.items.examples) {
            self.attempt(&example.family, None, |own| {
                own.condition_holds(example.syntax, &example.family.scope)
            });
        }
    }

    fn condition_holds(&mut self, clause: &'a Clause, scope: &Scope<'a>) -> Eval<()> {
        let whole: &Expr = sole_value(clause)?;
        let value = self.expr(whole, scope)?;
        for each in super::body::flat(Given { name: None, value, span: whole.span }) {
            if !self.truth(&each.value, whole.span)? {
                let condition =
                    if let ExprKind::By(inner, _) = &whole.kind { inner } else { whole };
                let mut error = Diagnostic::new(condition.span, "this example does not hold");
                if let ExprKind::Binary(Binary::Equal, left, _) = &condition.kind {
                    let found = self.expr(left, scope)?;
                    let hex = if let Value::Int(bits @ 0..) = found {
                        format!(" ({bits:#x})")
                    } else {
                        String::new()
                    };
                    error = error.label(format!("the left side is {found}{hex}"));
                }
                return Err(error.help("correct the example or what it tests").into());
            }
        }
        Ok(())
    }
}
