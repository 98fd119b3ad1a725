//! What the language's own functions compute.

use super::arguments::{by_position, missing_argument};
use super::budget::{check_length, check_text};
use super::expr::Given;
use super::value::Value;
use super::vocabulary::Builtin;
use super::{Checker, Eval};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::model::graph::{Extent, Interval, Prim, Ty};
use crate::model::{Evidence, Level, Passed, PointerType, ScalarType, Type};
use crate::number::Rounding;
use crate::source::Span;
use crate::syntax::ast::Binary;
use itertools::Itertools;
use std::rc::Rc;

impl Checker<'_> {
    pub fn call_builtin(
        &mut self,
        builtin: &Builtin,
        given: Vec<Given>,
        span: Span,
    ) -> Eval<Value> {
        if builtin.params.is_empty() {
            return self.grid(&self.unnamed(given)?, span);
        }
        let slots = by_position(builtin.name, builtin.params, given)?;
        if let Some(missing) = slots[..builtin.required].iter().position(Option::is_none) {
            return Err(missing_argument(
                builtin.name,
                builtin.params[missing],
                builtin.params,
                span,
            ));
        }
        let args = slots[..builtin.required].iter().flatten().cloned().collect_vec();
        let (first, optional) = (&args[0], &slots[builtin.required..]);
        let evidence = |own: &mut Self, level| {
            let source = own.text(&first.value, first.span)?;
            own.budget.keep(source.len().saturating_sub(1_024));
            Ok(Value::Evidence(Rc::new(Evidence { level, source })))
        };
        match builtin.name {
            "hardware" => evidence(self, Level::Hardware),
            "model" => evidence(self, Level::Model),
            "manual" => evidence(self, Level::Manual),
            "assumed" => evidence(self, Level::Assumed),
            "mma" => self.mma(&args, optional, span),
            "ptr" | "mut_ptr" => self.pointer_type(first, optional, builtin.name == "mut_ptr"),
            "poison" => {
                let ty = self.scalar_type(&first.value, first.span)?;
                Ok(Value::Constant(Rc::new(Passed::Poison(ty))))
            }
            "ref" | "register" | "constant" => self.spelling_builtin(builtin.name, first, &args[1]),
            "add" | "sub" | "mul" | "fadd" | "fsub" | "fmul" | "branch" => {
                self.ir_instruction(builtin.name, &args, span)
            }
            "len" => Ok(Value::Int(self.list(&first.value, first.span)?.len() as i128)),
            "join" | "replace" | "upper" => self.edit_text(builtin.name, &args, span),
            "sum" | "count" | "any" | "all" => self.reduce(builtin.name, first),
            "max" | "min" if optional[0].is_none() => self.reduce(builtin.name, first),
            name => {
                let values = slots.iter().flatten().map(|own| own.value.clone()).collect_vec();
                let spans = slots.iter().flatten().map(|own| own.span).collect_vec();
                self.map(&values, span, &mut |own, args| own.elementwise(name, args, &spans, span))
            }
        }
    }

    fn elementwise(
        &mut self,
        name: &str,
        args: &[Value],
        spans: &[Span],
        span: Span,
    ) -> Eval<Value> {
        let (x, at) = (&args[0], spans[0]);
        let (prim, nodes) = match name {
            "abs" => (Prim::Abs, vec![self.number(x, at)?]),
            "lead" => (Prim::Lead, vec![self.real(x, at)?]),
            "is_nan" => (Prim::IsNan, vec![self.real(x, at)?]),
            "finite" => (Prim::IsFinite, vec![self.real(x, at)?]),
            "signbit" => (Prim::SignBit, vec![self.float(x, at).or_else(|_| self.real(x, at))?]),
            "exp" => (Prim::Exponent, vec![self.float(x, at)?]),
            "flush" => (Prim::Flush, vec![self.float(x, at)?]),
            "bits" => (Prim::Bits, vec![self.float(x, at)?]),
            "count_ones" => (Prim::CountOnes, vec![self.integer(x, at)?.0]),
            "code" => (Prim::Widen, vec![self.boolean(x, at)?]),
            "pow2" => (Prim::Scale, vec![self.real(&Value::Int(1), at)?, self.real(x, at)?]),
            "max" => return self.arithmetic(Prim::Max, x, &args[1], span),
            "min" => return self.arithmetic(Prim::Min, x, &args[1], span),
            "round" | "saturate" | "wrap" => return self.narrow(name, args, spans, span),
            _ => {
                let prim = match name {
                    "trunc" => Prim::Cut(Rounding::Trunc),
                    "floor" => Prim::Cut(Rounding::Floor),
                    "near" => Prim::Cut(Rounding::Near),
                    _ => Prim::Scale,
                };
                (prim, vec![self.real(x, at)?, self.real(&args[1], spans[1])?])
            }
        };
        self.apply(prim, &nodes, span)
    }

    /// The three ways into a type.
    pub fn narrow(
        &mut self,
        name: &str,
        args: &[Value],
        spans: &[Span],
        span: Span,
    ) -> Eval<Value> {
        let (x, at) = (&args[0], spans[0]);
        match (name, self.scalar_type(&args[1], spans[1])?) {
            ("wrap", ScalarType::Int(int)) => {
                let (node, _) = self.integer(x, at)?;
                self.apply(Prim::Wrap(int), &[node], span)
            }
            ("saturate", ScalarType::Int(int)) if let Some(Ty::Int(_)) = self.ty(x) => {
                let capped = self.arithmetic(Prim::Min, x, &Value::Int(int.max()), span)?;
                self.arithmetic(Prim::Max, &capped, &Value::Int(int.min()), span)
            }
            ("saturate", ScalarType::Int(int)) => {
                let node = self.real(x, at)?;
                self.apply(Prim::ToInt(int), &[node], span)
            }
            ("round" | "saturate", ScalarType::Float(float)) => {
                let (node, prim) =
                    (self.real(x, at)?, if name == "round" { Prim::Round } else { Prim::Saturate });
                let rounded = self.typed(prim, &[node], Ty::Float(float), span)?;
                let Some(nan) = args.get(2) else { return Ok(rounded) };
                let nan = self.cast(nan.clone(), spans[2], &args[1], spans[1])?;
                let is_nan = self.apply(Prim::IsNan, &[node], span)?;
                self.choose(is_nan, [nan, rounded], span)
            }
            ("round", _) => Err(self.expected("a float format", &args[1], spans[1])),
            _ => Err(self.expected("an integer type", &args[1], spans[1])),
        }
    }

    fn reduce(&mut self, name: &str, Given { value, span, .. }: &Given) -> Eval<Value> {
        let (items, span) = (self.list(value, *span)?, *span);
        self.spend(items.len(), span)?;
        let (mut runs, mut parts) = (self.builder.runs(&items), Vec::new());
        // Joining very many one by one would make too long a chain.
        if runs.len() > 64
            && value.dynamic_part().is_some()
            && !self.builder.holds_matrices
            && items.iter().all(Value::is_scalar)
        {
            runs = vec![Value::Dynamic(self.list_node(&items, span)?)];
        }
        for run in runs {
            let run = if name == "count" { self.call_code(run, span)? } else { run };
            parts.push(self.reduce_run(name, run, span)?);
        }
        let mut parts = parts.into_iter();
        let Some(first) = parts.next() else {
            return match name {
                "any" | "all" => Ok(Value::Bool(name == "all")),
                "sum" | "count" => Ok(Value::Int(0)),
                _ => Err(Diagnostic::new(span, format!("an empty list has no `{name}`"))
                    .help("add a value to the list")
                    .into()),
            };
        };
        parts.try_fold(first, |total, part| match name {
            "any" => self.binary(Binary::Or, (total, span), (part, span)),
            "all" => self.binary(Binary::And, (total, span), (part, span)),
            "sum" | "count" => self.binary(Binary::Add, (total, span), (part, span)),
            _ => self.map(&[total, part], span, &mut |own, args| {
                own.elementwise(name, args, &[span, span], span)
            }),
        })
    }

    fn call_code(&mut self, truths: Value, span: Span) -> Eval<Value> {
        self.map(&[truths], span, &mut |own, args| own.elementwise("code", args, &[span], span))
    }

    fn reduce_run(&mut self, name: &str, run: Value, span: Span) -> Eval<Value> {
        let (join, node) = match name {
            _ if matches!(run, Value::List(_)) => return Ok(run),
            "any" => (Prim::Or, self.boolean(&run, span)?),
            "all" => (Prim::And, self.boolean(&run, span)?),
            "max" => (Prim::Max, self.number(&run, span)?),
            "min" => (Prim::Min, self.number(&run, span)?),
            _ => (Prim::Add, self.number(&run, span)?),
        };
        let Extent::List(count) = self.builder.graph[node].extent else {
            return Ok(self.builder.value(node));
        };
        let ty = match (&join, &self.builder.graph[node].ty) {
            (Prim::Add, Ty::Int(each)) => Ty::Int(self.bounded(
                &Prim::Multiply,
                &[node],
                *each,
                Interval::point(count as i128),
                span,
            )?),
            (_, ty) => ty.clone(),
        };
        Ok(Value::Dynamic(self.builder.add(
            Prim::Reduce(Box::new(join)),
            vec![node],
            ty,
            Extent::One,
        )))
    }

    /// The coordinates of every point of a grid, as one list for each axis.
    fn grid(&mut self, sizes: &[Given], span: Span) -> Eval<Value> {
        let sizes =
            sizes.iter().map(|size| self.int_within(&size.value, 1, limits::ELEMENTS, size.span));
        let sizes = sizes.collect::<Eval<Vec<_>>>()?;
        let points = sizes.iter().fold(1_usize, |product, size| product.saturating_mul(*size));
        check_length(points, span)?;
        self.spend(points * sizes.len(), span)?;
        let mut stride = points;
        Ok(Value::list(sizes.iter().map(|size| {
            stride /= size;
            Value::list((0..points).map(|point| Value::Int((point / stride % size) as i128)))
        })))
    }

    fn pointer_type(
        &mut self,
        element: &Given,
        optional: &[Option<Given>],
        writable: bool,
    ) -> Eval<Value> {
        let (element, vector) = match &element.value {
            Value::Type(ty) if let Type::Vector(count, own) = &**ty => (own.clone(), Some(*count)),
            other => (self.scalar_type(other, element.span)?, None),
        };
        let space = optional[0]
            .as_ref()
            .map_or(Ok(0), |own| self.int_within(&own.value, 0, (1 << 24) - 1, own.span))?;
        let per_lane = optional
            .get(1)
            .and_then(Option::as_ref)
            .map_or(Ok(false), |own| self.truth(&own.value, own.span))?;
        Ok(Value::Type(Rc::new(Type::Pointer(PointerType {
            element,
            vector,
            writable,
            space: space as u32,
            per_lane,
        }))))
    }

    fn edit_text(&mut self, name: &str, args: &[Given], span: Span) -> Eval<Value> {
        let text = |index: usize| self.spliced(&args[index].value, args[index].span);
        let edited = match name {
            "upper" => text(0)?.to_ascii_uppercase(),
            "replace" => {
                let (whole, old, new) = (text(0)?, text(1)?, text(2)?);
                check_text(whole.matches(&old).count() * new.len(), span)?;
                whole.replace(&old, &new)
            }
            _ => {
                let (items, separator) = (self.list(&args[0].value, args[0].span)?, text(1)?);
                let mut joined = String::new();
                for (index, item) in items.iter().enumerate() {
                    joined += if index == 0 { "" } else { &separator };
                    joined += &self.spliced(item, args[0].span)?;
                    check_text(joined.len(), span)?;
                }
                joined
            }
        };
        self.spend(args[0].value.summary().parts + args[0].value.own_bytes() / 16, span)?;
        check_text(edited.len(), span)?;
        self.made_text(&edited, span)
    }
}
