//! Evaluates expressions.

use super::budget::{check_length, check_text};
use super::group::List;
use super::scope::{Binding, Scope};
use super::value::Value;
use super::{Checker, Eval, Fault};
use crate::diagnostic::Diagnostic;
use crate::model::Piece;
use crate::model::graph::Prim;
use crate::source::Span;
use crate::syntax::ast::{Argument, Binary, Expr, ExprKind, Loop, Name, Part, Template};
use rustc_hash::FxBuildHasher;
use std::rc::Rc;

/// An evaluated argument.
#[derive(Clone, Debug)]
pub struct Given {
    pub name: Option<Name>,
    pub value: Value,
    pub span: Span,
}

impl Given {
    /// Where to point if its name is at fault.
    pub fn name_span(&self) -> Span {
        self.name.as_ref().map_or(self.span, |name| name.span)
    }
}

type Visit<'v, 'a> = &'v mut dyn FnMut(&mut Checker<'a>, &Scope<'a>) -> Eval<()>;

impl<'a> Checker<'a> {
    pub fn expr(&mut self, expr: &'a Expr, scope: &Scope<'a>) -> Eval<Value> {
        self.within_limits(expr.span, |own| own.evaluate(expr, scope))
    }

    fn evaluate(&mut self, expr: &'a Expr, scope: &Scope<'a>) -> Eval<Value> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Int(value) => Ok(Value::Int(*value)),
            ExprKind::Decimal(value) => Ok(Value::real((*value).into())),
            ExprKind::Text(template) => self.template(template, scope),
            ExprKind::Name(name) => {
                self.lookup(name, scope).inspect(|own| self.watch(name.span, own))
            }
            ExprKind::List(items) => {
                let items = self.arguments(items, scope)?;
                Ok(Value::list(self.unnamed(items)?.into_iter().map(|item| item.value)))
            }
            ExprKind::Group(items) => self.group(items, scope),
            ExprKind::Vector { count, element } => self.vector_type(count, element, scope),
            ExprKind::Array { element, count } => self.array_type(element, count, scope),
            ExprKind::Unary(operator, operand) => {
                let operand = self.expr(operand, scope)?;
                self.map(&[operand], span, &mut |own, args| own.unary(*operator, &args[0], span))
            }
            ExprKind::Binary(operator, left, right) => {
                let first = self.expr(left, scope)?;
                if let (Binary::And, Value::Bool(false)) | (Binary::Or, Value::Bool(true)) =
                    (operator, &first)
                {
                    return Ok(first);
                }
                let second = self.expr(right, scope)?;
                self.binary(*operator, (first, left.span), (second, right.span))
            }
            ExprKind::Call(callee, arguments) => self.call_expr(callee, arguments, span, scope),
            ExprKind::Index(base, positions) => {
                let base = self.expr(base, scope)?;
                let positions = positions.iter().map(|at| Ok((self.expr(at, scope)?, at.span)));
                let positions = positions.collect::<Eval<Vec<_>>>()?;
                self.index(base, &positions, span)
            }
            ExprKind::Field(base, name) => {
                let base = self.expr(base, scope)?;
                self.field(&base, name)
            }
            ExprKind::If { .. } => self.optional(expr, scope)?.ok_or_else(|| {
                Diagnostic::new(span, "this has no value when its condition is false")
                    .help("add `else` and a value")
                    .into()
            }),
            ExprKind::By(value, evidence) => match self.expr(evidence, scope)? {
                Value::Evidence(cited) => {
                    self.evidence.push(cited);
                    self.expr(value, scope)
                }
                other => Err(self.expected(
                    r#"evidence, such as `manual("PTX ISA 9.1")`"#,
                    &other,
                    evidence.span,
                )),
            },
        }
    }

    /// Like [`Self::expr`], but `x if c` gives nothing when `c` is false.
    pub fn optional(&mut self, expr: &'a Expr, scope: &Scope<'a>) -> Eval<Option<Value>> {
        let ExprKind::If { then, condition, otherwise } = &expr.kind else {
            return self.expr(expr, scope).map(Some);
        };
        match (self.expr(condition, scope)?, otherwise) {
            (Value::Bool(true), _) => self.optional(then, scope),
            (Value::Bool(false), Some(otherwise)) => self.optional(otherwise, scope),
            (Value::Bool(false), None) => Ok(None),
            (unknown, None) => {
                Err(self.expected("a truth value known from the spec", &unknown, condition.span))
            }
            (unknown, Some(otherwise)) => {
                let branches = [self.expr(then, scope)?, self.expr(otherwise, scope)?];
                self.choose(unknown, branches, condition.span).map(Some)
            }
        }
    }

    /// Evaluates a list of arguments, repeating, spreading and leaving out as they say.
    pub fn arguments(&mut self, arguments: &'a [Argument], scope: &Scope<'a>) -> Eval<Vec<Given>> {
        let mut given = Vec::with_capacity(arguments.len());
        arguments.iter().try_for_each(|argument| self.argument(argument, scope, &mut given))?;
        Ok(given)
    }

    fn argument(
        &mut self,
        argument: &'a Argument,
        scope: &Scope<'a>,
        given: &mut Vec<Given>,
    ) -> Eval<()> {
        let before = given.len();
        let span = match argument {
            Argument::Repeat(loops, inner) => {
                return self
                    .repeat(loops, scope, &mut |own, scope| own.argument(inner, scope, given));
            }
            Argument::Plain(expr) | Argument::Named(_, expr) => {
                let name =
                    if let Argument::Named(name, _) = argument { Some(name.clone()) } else { None };
                given.extend(self.optional(expr, scope)?.map(|value| Given {
                    name,
                    value,
                    span: expr.span,
                }));
                expr.span
            }
            Argument::Spread(expr) => {
                let item =
                    |name, value: &Value| Given { name, value: value.clone(), span: expr.span };
                match self.expr(expr, scope)? {
                    Value::List(items) => given.extend(items.iter().map(|value| item(None, value))),
                    Value::Record(fields) => given.extend(fields.iter().map(|(name, value)| {
                        item(Some(Name { text: name.clone(), span: expr.span }), value)
                    })),
                    other => return Err(self.expected("a list or a record", &other, expr.span)),
                }
                expr.span
            }
        };
        // An argument takes several times the room of its value.
        self.spend(3 * (given.len() - before), span)?;
        check_length(given.len(), span)
    }

    pub fn unnamed(&self, given: Vec<Given>) -> Eval<Vec<Given>> {
        match given.iter().find(|item| item.name.is_some()) {
            Some(named) => {
                Err(Diagnostic::new(named.name_span(), "this value cannot have a name here")
                    .help("remove the name and its colon; a record is written in round brackets")
                    .into())
            }
            None => Ok(given),
        }
    }

    /// Visits every combination of the loops' values, the last loop fastest.
    pub fn repeat(
        &mut self,
        loops: &'a [Loop],
        scope: &Scope<'a>,
        visit: Visit<'_, 'a>,
    ) -> Eval<()> {
        let Some((first, rest)) = loops.split_first() else { return visit(self, scope) };
        let list = self.expr(&first.list, scope)?;
        for item in self.list(&list, first.list.span)?.iter() {
            self.spend(1, first.list.span)?;
            let mut inner = scope.clone();
            self.destructure(&first.pattern, item.clone(), &mut |name, part| {
                inner.bind_value(&name.text, part)
            })?;
            if let Some(condition) = &first.condition {
                let holds = self.expr(condition, &inner)?;
                if !self.truth(&holds, condition.span)? {
                    continue;
                }
            }
            self.repeat(rest, &inner, visit)?;
        }
        Ok(())
    }

    /// A record if any field is named or spread from one, else a list.
    fn group(&mut self, items: &'a [Argument], scope: &Scope<'a>) -> Eval<Value> {
        let given = self.arguments(items, scope)?;
        if given.iter().all(|item| item.name.is_none()) {
            return Ok(Value::list(given.into_iter().map(|item| item.value)));
        }
        let mut fields = indexmap::IndexMap::<Rc<str>, Value, FxBuildHasher>::default();
        for item in given {
            let written = self.sources.text(item.span);
            let name = item
                .name
                .map(|name| name.text)
                .or_else(|| super::items::is_identifier(written).then(|| written.into()));
            let name = name.ok_or_else(|| {
                Diagnostic::new(item.span, "this field has no name").help("write `name: value`")
            })?;
            fields.insert(name, item.value);
        }
        Ok(Value::Record(fields.into_iter().collect()))
    }

    pub fn template(&mut self, template: &'a Template, scope: &Scope<'a>) -> Eval<Value> {
        let (mut pieces, mut text) = (Vec::new(), String::new());
        for part in &template.parts {
            match part {
                Part::Text(literal) => text += literal,
                Part::Splice(expr) => match self.as_spelt(expr, scope)? {
                    Value::Operand(operand) => {
                        pieces.extend([
                            Piece::Text(std::mem::take(&mut text)),
                            Piece::Operand((*operand).clone()),
                        ]);
                    }
                    Value::Pieces(more) => {
                        pieces.push(Piece::Text(std::mem::take(&mut text)));
                        pieces.extend(more.iter().cloned());
                    }
                    other => text += &self.spliced(&other, expr.span)?,
                },
            }
            check_text(text.len().max(pieces.len()), template.span)?;
        }
        if pieces.is_empty() {
            return self.made_text(&text, template.span);
        }
        let length = |piece: &Piece| if let Piece::Text(text) = piece { text.len() } else { 1 };
        check_text(pieces.iter().map(length).sum(), template.span)?;
        self.spend(8 * pieces.len(), template.span)?;
        pieces.push(Piece::Text(text));
        pieces.retain(|piece| *piece != Piece::Text(String::new()));
        Ok(Value::Pieces(pieces.into()))
    }

    /// A name, or a field of one, keeps the spelling of a name that the target binds.
    fn as_spelt(&mut self, expr: &'a Expr, scope: &Scope<'a>) -> Eval<Value> {
        let spelt = match &expr.kind {
            ExprKind::Name(name) => {
                Some(self.lookup_as_spelt(name, scope).inspect(|own| self.watch(name.span, own))?)
            }
            ExprKind::Field(base, name) => match self.as_spelt(base, scope)? {
                record @ Value::Record(_) => Some(self.field(&record, name)?),
                _ => None,
            },
            _ => None,
        };
        spelt.map_or_else(|| Ok(self.optional(expr, scope)?.unwrap_or(Value::text(""))), Ok)
    }

    /// The text that a value gives when spliced.
    pub fn spliced(&self, value: &Value, span: Span) -> Eval<String> {
        match value {
            Value::Text(_)
            | Value::Int(_)
            | Value::Bool(_)
            | Value::Late(_)
            | Value::Type(_)
            | Value::Chip(..) => Ok(value.to_string()),
            other => Err(self.expected("text, an integer or a type", other, span)),
        }
    }

    fn index(&mut self, base: Value, positions: &[(Value, Span)], span: Span) -> Eval<Value> {
        match (&base, positions) {
            (Value::Type(_) | Value::Late(_), _) => self.matrix_type(&base, positions, span),
            (Value::Pointer(param, ty), _) => self.load(*param, ty, positions, span),
            (_, []) => Ok(base),
            (_, [(at, at_span), rest @ ..]) => {
                let items = self.list(&base, span)?;
                let picked = self.map(std::slice::from_ref(at), span, &mut |own, at| {
                    own.pick(&items, &at[0], *at_span)
                })?;
                if rest.is_empty() { Ok(picked) } else { self.index(picked, rest, span) }
            }
        }
    }

    fn pick(&mut self, items: &List, at: &Value, span: Span) -> Eval<Value> {
        if let Value::Int(at) = at
            && let Some(item) = usize::try_from(*at).ok().and_then(|at| items.get(at))
        {
            return Ok(item.clone());
        }
        let (node, range) = self.integer(at, span)?;
        if range.lo < 0 || range.hi >= items.len() as i128 {
            let worst = if range.lo < 0 { range.lo } else { range.hi };
            let verb = if range.lo == range.hi { "is" } else { "can be" };
            let error = Diagnostic::new(
                span,
                format!("this position {verb} {worst}, outside a list of {}", items.len()),
            );
            return Err(Fault::NotStatic(
                node,
                error.help("positions count from 0; `%` keeps one within the list"),
            ));
        }
        self.spend(items.len(), span)?;
        if items.iter().all(Value::is_scalar) {
            return self.pick_scalar(items, node, span);
        }
        Ok(Value::Choice(node, items.clone()))
    }

    pub fn field(&mut self, base: &Value, name: &Name) -> Eval<Value> {
        let known: Vec<&str> = match base {
            Value::Record(fields) => match fields.iter().find(|field| field.0 == name.text) {
                Some(field) => return Ok(field.1.clone()),
                None => fields.iter().map(|field| &*field.0).collect(),
            },
            Value::Choice(node, items) => {
                let fields =
                    items.iter().map(|item| self.field(item, name)).collect::<Eval<_>>()?;
                return self.pick(&fields, &Value::Dynamic(*node), name.span);
            }
            _ => {
                let properties = self.properties(base);
                if let Some(found) = properties.iter().find(|own| own.0 == &*name.text) {
                    return Ok(found.1.clone());
                }
                properties.iter().map(|property| property.0).collect()
            }
        };
        let help = if known.is_empty() {
            "it has no fields".to_owned()
        } else {
            format!("it has `{}`", known.join("`, `"))
        };
        let error =
            Diagnostic::new(name.span, format!("{} has no field `{}`", base.kind(), name.text));
        Err(error.suggest(&name.text, known, help).into())
    }

    /// `code(x)`: the number that the builtin takes for an immediate, or 0 or 1 for a truth value.
    pub fn code(&mut self, argument: &'a Expr, scope: &Scope<'a>) -> Eval<Value> {
        if let ExprKind::Name(name) = &argument.kind {
            match scope.local(&code_name(&name.text)) {
                Some(Binding::Value(code)) => return Ok(code.clone()),
                Some(Binding::Unfixed(param)) => return Err(Fault::NeedsImmediates(vec![*param])),
                _ => {}
            }
        }
        let (value, span) = (self.expr(argument, scope)?, argument.span);
        self.map(&[value], span, &mut |own, args| {
            let node = own.boolean(&args[0], span)?;
            own.apply(Prim::Widen, &[node], span)
        })
    }
}

/// The hidden local that holds an immediate's code.
pub fn code_name(name: &str) -> Rc<str> {
    format!("code of {name}").into()
}
