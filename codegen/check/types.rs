//! Types as values: vectors, arrays, matrices, `as`, and fitting a value to a type.

use super::budget::check_length;
use super::scope::Scope;
use super::value::{Declared, Value};
use super::{Checker, Eval};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::model::graph::{Prim, Ty};
use crate::model::{Arrangement, Form, ScalarType, Shape, Type, Use};
use crate::number::Specials;
use crate::source::Span;
use crate::syntax::ast::Expr;
use std::rc::Rc;

impl<'a> Checker<'a> {
    pub fn scalar_type(&self, value: &Value, span: Span) -> Eval<ScalarType> {
        match value {
            Value::Type(ty) if let Type::Scalar(scalar) = &**ty => Ok(scalar.clone()),
            other => Err(self.expected("a scalar type, such as `f32` or `u8`", other, span)),
        }
    }

    fn count(&mut self, count: &'a Expr, scope: &Scope<'a>) -> Eval<usize> {
        let value = self.expr(count, scope)?;
        self.int_within(&value, 1, limits::ELEMENTS, count.span)
    }

    pub fn vector_type(
        &mut self,
        count: &'a Expr,
        element: &'a Expr,
        scope: &Scope<'a>,
    ) -> Eval<Value> {
        let (count, scalar) = (self.count(count, scope)?, self.expr(element, scope)?);
        Ok(Value::Type(Rc::new(Type::Vector(count, self.scalar_type(&scalar, element.span)?))))
    }

    pub fn array_type(
        &mut self,
        element: &'a Expr,
        count: &'a Expr,
        scope: &Scope<'a>,
    ) -> Eval<Value> {
        match (self.expr(element, scope)?, self.count(count, scope)?) {
            (Value::Class(class), count) => Ok(Value::ListOf(class, count)),
            (Value::Type(ty), count) if matches!(*ty, Type::Scalar(_) | Type::Vector(..)) => {
                check_length(count * ty.count(), element.span)?;
                Ok(Value::Type(Rc::new(Type::Array(count, Box::new((*ty).clone())))))
            }
            (other, _) => Err(self.expected("a scalar or vector type", &other, element.span)),
        }
    }

    /// `T[rows, cols]` or `T[blocks, rows, cols]`
    pub fn matrix_type(
        &mut self,
        element: &Value,
        sizes: &[(Value, Span)],
        span: Span,
    ) -> Eval<Value> {
        let element = self.scalar_type(element, span)?;
        let sizes =
            sizes.iter().map(|(size, span)| self.int_within(size, 1, limits::ELEMENTS, *span));
        let shape = match sizes.collect::<Eval<Vec<_>>>()?[..] {
            [rows, cols] => Shape { blocks: 1, rows, cols },
            [blocks, rows, cols] => Shape { blocks, rows, cols },
            _ => {
                return Err(Diagnostic::new(span, "a matrix type has two or three sizes")
                    .help("write `T[rows, columns]` or `T[blocks, rows, columns]`; a vector is `<n x T>`")
                    .into());
            }
        };
        check_length(shape.elements(), span)?;
        let carrier = Type::Array(shape.elements(), Box::new(Type::Scalar(element.clone())));
        let form = Form { element, arrangement: Arrangement::Matrix(self.row_major(shape)) };
        Ok(Value::Declared(Rc::new(Declared { form, dealt: false, carrier })))
    }

    /// A type as an operand's.
    pub fn declared(&self, value: &Value, span: Span) -> Eval<Declared> {
        match value {
            Value::Declared(declared) => Ok((**declared).clone()),
            Value::Type(ty) if !matches!(**ty, Type::Pointer(_)) => {
                let arrangement = if let Type::Scalar(_) = **ty {
                    Arrangement::Scalar
                } else {
                    Arrangement::Vector(ty.count())
                };
                Ok(Declared {
                    form: Form { element: ty.scalar().clone(), arrangement },
                    dealt: false,
                    carrier: (**ty).clone(),
                })
            }
            other => Err(self.expected("a type", other, span)),
        }
    }

    /// `x as T`: a carrier for a type, another type for an operand, or the same bits for a number.
    pub fn cast(&mut self, value: Value, left: Span, to: &Value, right: Span) -> Eval<Value> {
        let Value::Type(ty) = to else { return Err(self.expected("a type", to, right)) };
        match &value {
            Value::Operand(operand) => {
                Ok(Value::Operand(Rc::new(Use { ty: (**ty).clone(), ..(**operand).clone() })))
            }
            Value::Type(_) | Value::Declared(_) => {
                let declared = self.declared(&value, left)?;
                let carrier = self.declared(to, right)?.carrier;
                let (slots, width) = (declared.slots(), declared.form.element.bits() as usize);
                if slots * width > carrier.bits() {
                    return Err(Diagnostic::new(
                        right,
                        format!(
                            "`{value}` needs {} bits per lane, but `{ty}` holds {}",
                            slots * width,
                            ty.bits()
                        ),
                    )
                    .label(format!("{slots} elements of {width} bits"))
                    .help(format!(
                        "use a wider type, such as `<{} x i32>`",
                        (slots * width).div_ceil(32)
                    ))
                    .into());
                }
                Ok(Value::Declared(Rc::new(Declared { carrier, ..declared })))
            }
            _ => {
                let to = self.scalar_type(to, right)?;
                self.map(&[value], left, &mut |own, args| {
                    own.reinterpret(&args[0], &to, left.to(right))
                })
            }
        }
    }

    fn reinterpret(&mut self, value: &Value, to: &ScalarType, span: Span) -> Eval<Value> {
        let bits = match self.ty(value) {
            Some(Ty::Float(from)) if from.format.bits == to.bits() => {
                let node = self.scalar(value, span)?;
                self.apply(Prim::Bits, &[node], span)?
            }
            Some(Ty::Int(_)) => value.clone(),
            _ => {
                return Err(Diagnostic::new(
                    span,
                    format!(
                        "`as` keeps the bits, so it takes an integer or a float of {} bits",
                        to.bits()
                    ),
                )
                .help(format!("`round(x, {to})` or `saturate(x, {to})` converts a value"))
                .into());
            }
        };
        let bits = self.scalar(&bits, span)?;
        match to {
            ScalarType::Float(float) => {
                self.typed(Prim::FromBits, &[bits], Ty::Float(float.clone()), span)
            }
            ScalarType::Int(int) => self.apply(Prim::Wrap(*int), &[bits], span),
            ScalarType::Bool => Err(Diagnostic::new(span, "`as` does not make a truth value")
                .help("compare with `!= 0`")
                .into()),
        }
    }

    /// The value as one of type `ty`. Nothing is rounded or wrapped unless the spec says so.
    pub fn fit(&mut self, value: &Value, ty: &ScalarType, span: Span) -> Eval<Value> {
        let (fitted, advice) = match (ty, self.ty(value)) {
            (ScalarType::Float(float), _) => {
                (self.as_float(value, float), format!("`round(x, {ty})`"))
            }
            (ScalarType::Int(int), found) => (
                matches!(found, Some(Ty::Int(own)) if own.within((*int).into()))
                    .then(|| value.clone()),
                format!("`wrap(x, {ty})` or `saturate(x, {ty})`"),
            ),
            (ScalarType::Bool, found) => {
                ((found == Some(Ty::Bool)).then(|| value.clone()), "a comparison".to_owned())
            }
        };
        fitted.ok_or_else(|| {
            let found = if let Value::Dynamic(node) = value {
                self.builder.describe(*node)
            } else {
                value.kind()
            };
            let found = found.trim_end_matches(", known only at run time");
            Diagnostic::new(span, format!("expected `{ty}`, found {found}"))
                .help(format!("arithmetic is exact until you say otherwise: use {advice}"))
                .into()
        })
    }

    /// The fields of anything but a record.
    pub fn properties(&mut self, value: &Value) -> Vec<(&'static str, Value)> {
        let int = |value: usize| Value::Int(value as i128);
        let sizes = |ty: &Type| {
            let element = Value::scalar_type(ty.scalar().clone());
            vec![
                ("bits", int(ty.bits())),
                ("words", int(ty.bits().div_ceil(32))),
                ("count", int(ty.count())),
                ("element", element),
            ]
        };
        let (own_type, mut fields) = match value {
            Value::Declared(declared) => {
                let element = Value::scalar_type(declared.form.element.clone());
                let mut fields = vec![
                    ("element", element),
                    ("carrier", Value::Type(Rc::new(declared.carrier.clone()))),
                ];
                fields.extend(sizes(&declared.carrier).into_iter().take(3));
                (value.clone(), fields)
            }
            Value::Operand(operand) => {
                (Value::Type(Rc::new(operand.ty.clone())), sizes(&operand.ty))
            }
            Value::Type(ty) => (value.clone(), sizes(ty)),
            Value::List(items)
                if let Some(Ty::Float(float)) = items.first().and_then(|first| self.ty(first)) =>
            {
                return vec![("element", Value::scalar_type(ScalarType::Float(float)))];
            }
            _ if let Some(Ty::Float(float)) = self.ty(value) => {
                (Value::scalar_type(ScalarType::Float(float)), vec![])
            }
            _ => return Vec::new(),
        };
        fields.push(("type", own_type));
        match value {
            Value::Type(ty) if let Type::Scalar(ScalarType::Int(own)) = **ty => fields.extend([
                ("min", Value::Int(own.min())),
                ("max", Value::Int(own.max())),
                ("signed", Value::Bool(own.signed)),
                ("is_float", Value::Bool(false)),
            ]),
            Value::Type(ty) if let Type::Scalar(ScalarType::Float(own)) = &**ty => fields.extend([
                ("exp", int(own.format.exponent_bits as usize)),
                ("man", int(own.format.mantissa_bits as usize)),
                ("emin", Value::Int(own.format.emin().into())),
                ("emax", Value::Int(own.format.emax().into())),
                ("max", Value::real(own.format.largest())),
                ("signed", Value::Bool(own.format.signed)),
                ("has_nan", Value::Bool(own.format.specials != Specials::None)),
                ("has_inf", Value::Bool(own.format.specials == Specials::Ieee)),
                ("is_float", Value::Bool(true)),
            ]),
            _ => {}
        }
        fields
    }
}

impl Declared {
    /// How many elements' worth of room each lane needs.
    fn slots(&self) -> usize {
        self.form.layout().map_or(self.form.elements(), |layout| layout.slots)
    }
}
