//! An op's parameters and result, and the scope in which its clauses see them.

use super::expr::code_name;
use super::immediates::{Choices, Codes};
use super::op::OpSite;
use super::scope::{Binding, Scope, Thunk};
use super::value::{Declared, Value};
use super::{Checker, Eval, Fault};
use crate::diagnostic::Diagnostic;
use crate::model::{Layout, Operand, Param, ParamKind, ScalarType, Table, Type};
use crate::source::Span;
use crate::syntax::ast::Expr;
use itertools::Itertools;
use std::sync::Arc;

impl<'a> OpSite<'a> {
    /// The op's scope with its immediates bound, and each other parameter bound by `bind`.
    pub fn scope_with(
        &self,
        codes: &Codes,
        mut bind: impl FnMut(usize, &Scope<'a>) -> Binding<'a>,
    ) -> Scope<'a> {
        let mut scope = self.scope.clone();
        for (index, choices) in self.immediates() {
            let name = &self.syntax.params[index].name.text;
            let binding = |value: &dyn Fn(i64) -> Value| {
                codes[index].map_or(Binding::Unfixed(index), |code| Binding::Value(value(code)))
            };
            scope.bind(&code_name(name), binding(&|code| Value::Int(code.into())));
            scope.bind(name, binding(&|code| choices.value(code)));
        }
        for (index, param) in self.syntax.params.iter().enumerate().filter(|pair| !pair.1.immediate)
        {
            let binding = bind(index, &scope);
            scope.bind(&param.name.text, binding);
        }
        scope
    }

    pub fn immediates(&self) -> impl Iterator<Item = (usize, &Choices)> {
        self.choices
            .iter()
            .enumerate()
            .filter_map(|(index, choices)| Some((index, choices.as_ref()?)))
    }

    pub fn unfixed(&self) -> Vec<Option<i64>> {
        vec![None; self.syntax.params.len()]
    }
}

impl<'a> Checker<'a> {
    pub fn param(&mut self, site: &OpSite<'a>, index: usize) -> Eval<Param> {
        let syntax = &site.syntax.params[index];
        let kind = match (&site.choices[index], &syntax.ty) {
            (Some(choices), _) => ParamKind::Immediate(choices.immediate.clone()),
            (None, ty) => self.operand(site, ty.as_ref().ok_or(Fault::Reported)?)?,
        };
        Ok(Param { name: syntax.name.text.to_string(), doc: syntax.doc.clone(), kind })
    }

    pub fn result_operand(&mut self, site: &OpSite<'a>) -> Eval<Option<Operand>> {
        let Some(expr) = &site.syntax.result else { return Ok(None) };
        let is_broadcast =
            |layout: &Arc<Layout>| !layout.entries().map(|entry| entry.1).all_unique();
        let (message, help) = match self.operand(site, expr)? {
            ParamKind::Register(operand)
                if operand.forms.defined().filter_map(|form| form.layout()).any(is_broadcast) =>
            {
                (
                    "this layout puts two elements of the result in one place",
                    "give each its own lane and slot",
                )
            }
            ParamKind::Register(operand) => return Ok(Some(operand)),
            _ => ("an op cannot return a pointer", "return an integer of its width"),
        };
        Err(Diagnostic::new(expr.span, message).help(help).into())
    }

    /// Source text on one line.
    pub fn quote(&self, span: Span) -> String {
        crate::syntax::without_comments(self.sources.text(span)).split_whitespace().join(" ")
    }

    /// A parameter that is no immediate, or the result.
    fn operand(&mut self, site: &OpSite<'a>, expr: &'a Expr) -> Eval<ParamKind> {
        let table = self.tabulate(site, vec![], expr.span, &mut |own, codes| {
            if let Some(broken) = own.broken_assumption(site, codes) {
                return Ok(Err(broken));
            }
            // In a type, an earlier parameter stands for its own type, as in `-> c.type`.
            let scope =
                site.scope_with(codes, |index, scope| match &site.syntax.params[index].ty {
                    Some(ty) if ty.span < expr.span => {
                        Binding::Lazy(Thunk::new(ty, scope.clone()), None)
                    }
                    _ => Binding::Unavailable(
                        "a type can use the immediates, and the types of earlier parameters",
                    ),
                });
            own.expr(expr, &scope).map(Ok)
        })?;
        if let Value::Type(ty) = table.first()
            && let Type::Pointer(pointer) = &**ty
            && table.defined().all_equal()
        {
            return Ok(ParamKind::Pointer(pointer.clone()));
        }
        let first = self.declared(table.first(), expr.span)?;
        let mut entries = Vec::new();
        for entry in table.entries {
            entries.push(match entry {
                Ok(value) => Ok(self
                    .check_form(site, self.declared(&value, expr.span)?, &first, expr.span)?
                    .form),
                Err(broken) => Err(broken),
            });
        }
        let lanes = if first.dealt { site.lanes } else { 1 };
        Ok(ParamKind::Register(Operand {
            carrier: first.carrier,
            lanes,
            forms: Table { selectors: table.selectors, entries },
        }))
    }

    fn check_form(
        &self,
        site: &OpSite<'a>,
        declared: Declared,
        first: &Declared,
        span: Span,
    ) -> Eval<Declared> {
        let shape = |own: &Declared| (own.dealt, own.form.layout().map(|layout| layout.shape));
        let width = declared.carrier.scalar().bits();
        let (message, help) = match declared.form.layout() {
            Some(layout) if layout.lanes > site.lanes => (
                format!(
                    "this layout uses lane {}, but the wave has {}",
                    layout.lanes - 1,
                    site.lanes
                ),
                "check the formula, or set the op's `lanes`",
            ),
            _ if declared.carrier != first.carrier || shape(&declared) != shape(first) => (
                format!(
                    "this is `{}` as `{}` for one setting of the immediates, and `{}` as `{}` for another",
                    first.form, first.carrier, declared.form, declared.carrier
                ),
                "an immediate can change an element type or a layout, but not a shape or a carrier: name one with `as`",
            ),
            _ if ![8, 16, 32, 64].contains(&width)
                && declared.carrier != Type::Scalar(ScalarType::Bool) =>
            {
                (
                    format!(
                        "`{}` cannot be passed: its elements are {width} bits wide",
                        declared.carrier
                    ),
                    "name a carrier of whole bytes, as in `<8 x u4> as i32`",
                )
            }
            _ => return Ok(declared),
        };
        Err(Diagnostic::new(span, message).help(help).into())
    }
}
