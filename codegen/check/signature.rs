//! An op's parameters and result, and the tables of what differs with its immediates.

use super::body::Placed;
use super::budget::too_large;
use super::expr::code_name;
use super::group::List;
use super::items::twice;
use super::op::OpSite;
use super::scope::{Binding, Scope, Thunk};
use super::value::{Declared, Value};
use super::{Checker, Eval, Fault};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::model::{Immediate, IntType, Operand, ParamKind, ScalarType, Table, Type};
use crate::source::Span;
use crate::syntax::ast::{self, Argument, Binary, Expr, ExprKind};
use itertools::Itertools;

/// An immediate, with what its codes stand for if they are not themselves.
pub struct Choices {
    pub immediate: Immediate,
    pub values: Option<List>,
}

/// By parameter position, the code of each immediate that has been fixed.
pub type Codes = [Option<i64>];

/// An entry of a table, or the assumption that rules it out.
type Entry<T> = Result<T, String>;

impl Choices {
    pub fn value(&self, code: i64) -> Value {
        self.values.as_ref().map_or(Value::Int(code.into()), |values| values[code as usize].clone())
    }
}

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
    /// The values of each parameter that is an immediate.
    pub fn choices(&mut self, op: &'a ast::Op, scope: &Scope<'a>) -> Eval<Vec<Option<Choices>>> {
        let mut choices = Vec::new();
        for (index, param) in op.params.iter().enumerate() {
            let name = &param.name;
            if let Some(first) =
                op.params[..index].iter().find(|earlier| earlier.name.text == name.text)
            {
                return Err(twice(&name.text, name.span, first.name.span).into());
            }
            let (message, help) = match (&param.ty, &param.default) {
                _ if &*name.text == "out" => {
                    ("`out` is the name of the result", "give the parameter another name")
                }
                _ if !super::items::is_identifier(&name.text) => {
                    ("this is not a valid name", "start it with a letter")
                }
                (None, _) => {
                    ("this parameter has no type", "write `name: type`, or `imm name: 0..4`")
                }
                (_, Some(_)) => {
                    ("an op's parameter cannot have a default", "remove the `=` and its value")
                }
                (Some(ty), None) => {
                    choices.push(param.immediate.then(|| self.immediate(ty, scope)).transpose()?);
                    continue;
                }
            };
            return Err(Diagnostic::new(name.span, message).help(help).into());
        }
        Ok(choices)
    }

    /// `values` or `values as carrier`, perhaps within `uniform(...)`
    fn immediate(&mut self, expr: &'a Expr, scope: &Scope<'a>) -> Eval<Choices> {
        if let ExprKind::Call(callee, arguments) = &expr.kind
            && matches!(&callee.kind, ExprKind::Name(name) if &*name.text == "uniform")
            && let [Argument::Plain(inner)] = &arguments[..]
        {
            let mut choices = self.immediate(inner, scope)?;
            choices.immediate.in_register = true;
            return Ok(choices);
        }
        let (listed, carrier) = match &expr.kind {
            ExprKind::Binary(Binary::As, listed, carrier) => {
                let ty = self.expr(carrier, scope)?;
                (&**listed, Some(self.scalar_type(&ty, carrier.span)?))
            }
            _ => (expr, None),
        };
        let i32 = ScalarType::Int(IntType::I32);
        let (range, values, usual) = match &listed.kind {
            // A range is not made into a list, so that it can be as wide as its carrier.
            ExprKind::Binary(Binary::Range, start, end) => {
                let (first, last) = (self.expr(start, scope)?, self.expr(end, scope)?);
                (self.int(&first, start.span)?..self.int(&last, end.span)?, None, i32)
            }
            _ => match self.expr(listed, scope)? {
                Value::Type(ty) if *ty == Type::Scalar(ScalarType::Bool) => {
                    (0..2, Some(List::from_iter([false, true].map(Value::Bool))), ScalarType::Bool)
                }
                Value::Type(ty) if let Type::Scalar(ScalarType::Int(int)) = *ty => {
                    (int.min()..(int.max() + 1).min(i64::MAX.into()), None, ScalarType::Int(int))
                }
                Value::List(items) => (0..items.len() as i128, Some(items), i32),
                other => {
                    return Err(self.expected(
                        "a range, a list, `bool` or an integer type",
                        &other,
                        listed.span,
                    ));
                }
            },
        };
        let carrier = carrier.unwrap_or(usual);
        let (least, most) = match carrier {
            ScalarType::Bool => (0, 1),
            ScalarType::Int(int) => (int.min(), int.max().min(i128::from(i64::MAX) - 1)),
            ScalarType::Float(_) => (1, 0),
        };
        if range.is_empty() || range.start < least || range.end - 1 > most {
            return Err(Diagnostic::new(expr.span, format!("`{carrier}` cannot pass the values {}..{}", range.start, range.end))
                .help("an immediate has at least one value, and `as` names an integer type or `bool` that holds them all")
                .into());
        }
        let label = |value: &Value| match value {
            Value::Record(fields) if let Some((_, first)) = fields.first() => first.to_string(),
            other => other.to_string(),
        };
        let labels = values.iter().flatten().map(label).collect_vec();
        self.budget.keep(labels.iter().map(|label| size_of::<String>() + label.len()).sum());
        let range = range.start as i64..range.end as i64;
        Ok(Choices { immediate: Immediate { range, carrier, labels, in_register: false }, values })
    }

    /// Evaluates `entry` for every combination of the immediates that it turns out to need.
    pub fn tabulate<T>(
        &mut self,
        site: &OpSite<'a>,
        mut selected: Vec<usize>,
        span: Span,
        entry: &mut dyn FnMut(&mut Self, &Codes) -> Eval<Entry<T>>,
    ) -> Eval<Table<T>> {
        'again: loop {
            let selectors = site.immediates().filter(|own| selected.contains(&own.0));
            let selectors =
                selectors.map(|(index, own)| (index, own.immediate.range.clone())).collect_vec();
            let count = selectors
                .iter()
                .fold(1_u64, |count, own| count.saturating_mul(own.1.end.abs_diff(own.1.start)));
            if count > limits::VARIANTS as u64 {
                let most = limits::VARIANTS;
                return Err(too_large(
                    span,
                    format!("this differs for more than {most} settings of the immediates"),
                    "let an immediate be a number in the computation, rather than pick a type, a \
                     layout or a name",
                ));
            }
            let (mut table, mut codes) = (Table { selectors, entries: Vec::new() }, site.unfixed());
            for index in 0..count as usize {
                for (selector, code) in table.selectors.iter().zip(table.selector_values(index)) {
                    codes[selector.0] = Some(code);
                }
                match entry(self, &codes) {
                    Err(Fault::NeedsImmediates(more))
                        if more.iter().any(|own| !selected.contains(own)) =>
                    {
                        selected.extend(more);
                        continue 'again;
                    }
                    result => table.entries.push(result?),
                }
            }
            if table.defined().next().is_none() {
                return Err(Diagnostic::new(
                    span,
                    "no setting of the immediates meets every `assume`",
                )
                .help("loosen an `assume`, or take this target out of `on`")
                .into());
            }
            self.budget.keep(size_of_val(&table.entries[..]));
            return Ok(table);
        }
    }

    /// The parts of all `assume` clauses, split at `&&`.
    pub fn assumptions(
        &mut self,
        site: &OpSite<'a>,
        scope: &Scope<'a>,
    ) -> Eval<Vec<(&'a Expr, Scope<'a>)>> {
        fn split<'e>(expr: &'e Expr, parts: &mut Vec<&'e Expr>) {
            match &expr.kind {
                ExprKind::Binary(Binary::And, left, right) => {
                    [left, right].into_iter().for_each(|part| split(part, parts))
                }
                _ => parts.push(expr),
            }
        }
        let mut assumptions = Vec::new();
        let clauses: Vec<Placed> = self.clauses(&site.syntax.body, scope, "assume")?;
        for (clause, scope) in clauses {
            let mut parts = Vec::new();
            for argument in &clause.arguments {
                let Argument::Plain(expr) = argument else {
                    return Err(Diagnostic::new(clause.span, "`assume` takes conditions")
                        .help("write `assume x < 4`")
                        .into());
                };
                split(expr, &mut parts);
            }
            assumptions.extend(parts.into_iter().map(|part| (part, scope.clone())));
        }
        Ok(assumptions)
    }

    /// An assumption that the fixed immediates break by themselves.
    pub fn broken_assumption(&mut self, site: &OpSite<'a>, codes: &Codes) -> Option<String> {
        codes.iter().find(|code| code.is_some())?;
        let scope = site.scope_with(codes, |_, _| Binding::Unavailable(""));
        let assumptions = self.assumptions(site, &scope).ok()?;
        let (broken, _) = self.citing(|own| {
            assumptions.into_iter().find(|(expr, scope)| {
                matches!(own.optional(expr, scope), Ok(Some(Value::Bool(false))))
            })
        });
        broken.map(|(expr, _)| self.quote(expr.span))
    }

    /// Source text on one line.
    pub fn quote(&self, span: Span) -> String {
        crate::syntax::without_comments(self.sources.text(span)).split_whitespace().join(" ")
    }

    /// A parameter that is no immediate, or the result.
    pub fn operand(&mut self, site: &OpSite<'a>, expr: &'a Expr) -> Eval<ParamKind> {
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
