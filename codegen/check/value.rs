//! The values of the first stage. Some are known now; a `Dynamic` stands for one known at run time.

use super::group::{List, Record, Summary};
use super::vocabulary::Builtin;
use crate::model::graph::NodeId;
use crate::model::{Evidence, FloatType, Form, Passed, Piece, ScalarType, Type, Use};
use crate::number::Exact;
use itertools::Itertools;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Bool(bool),
    Int(i128),
    Real(Real),
    Float(Arc<FloatType>, u64),
    /// A node of the graph being built.
    Dynamic(NodeId),
    /// The element of a list that an immediate will pick.
    Choice(NodeId, List),
    Text(Rc<str>),
    List(List),
    Record(Record),
    Type(Rc<Type>),
    /// The type of an operand that says more than its carrier does.
    Declared(Rc<Declared>),
    Class(Class),
    /// `[class; n]`
    ListOf(Class, usize),
    Function(Rc<Closure>),
    Builtin(&'static Builtin),
    /// An `arch` or a `target`, by its position in `Items::chips`, and its name.
    Chip(usize, Rc<str>),
    Evidence(Rc<Evidence>),
    /// A name that each target binds, read where no target is known yet.
    Late(Rc<str>),
    /// A pointer parameter, by position, in the op's meaning.
    Pointer(usize, Rc<Type>),
    /// An operand in a spelling.
    Operand(Rc<Use>),
    /// Text with operands in it.
    Pieces(Rc<[Piece]>),
    /// Text with a list of arguments, as in `"name"(a, b)`.
    Applied(Rc<(Value, List)>),
    /// A constant that an intrinsic takes.
    Constant(Rc<Passed>),
    /// A step of the pattern being built.
    Ir(usize),
}

/// Compared by sameness, so that NaN equals itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Real(pub Rc<crate::model::graph::Scalar>);

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Closure {
    /// The position in `Items::functions`.
    pub function: usize,
    pub name: Rc<str>,
    /// The arguments for the first of two parameter lists.
    pub settings: Option<List>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Declared {
    pub form: Form,
    /// Whether a layout deals it to the lanes. A matrix with none is passed once, row by row.
    pub dealt: bool,
    pub carrier: Type,
}

/// What a function's parameter may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Int,
    Float,
    Num,
    Text,
    Type,
    Layout,
    Function,
    Operand,
}

impl Class {
    pub const NAMES: [(&str, Self); 8] = [
        ("int", Self::Int),
        ("float", Self::Float),
        ("num", Self::Num),
        ("text", Self::Text),
        ("type", Self::Type),
        ("layout", Self::Layout),
        ("function", Self::Function),
        ("operand", Self::Operand),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|pair| pair.1 == self).map_or("", |pair| pair.0)
    }
}

impl Value {
    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(items.into_iter().collect())
    }

    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn real(value: Exact) -> Self {
        Self::Real(Real(Rc::new(crate::model::graph::Scalar::Real(value))))
    }

    pub fn scalar_type(scalar: ScalarType) -> Self {
        Self::Type(Rc::new(Type::Scalar(scalar)))
    }

    /// Whether it is one number or truth value, known or not.
    pub fn is_scalar(&self) -> bool {
        matches!(
            self,
            Self::Bool(_) | Self::Int(_) | Self::Real(_) | Self::Float(..) | Self::Dynamic(_)
        )
    }

    pub fn summary(&self) -> Summary {
        let local = Summary { is_local: true, ..Summary::default() };
        match self {
            Self::List(items) => items.summary(),
            Self::Record(fields) => fields.summary(),
            Self::Function(closure) if let Some(settings) = &closure.settings => settings.summary(),
            Self::Applied(applied) => Summary { is_late: false, ..applied.1.summary() },
            Self::Choice(node, items) => {
                Summary { dynamic: Some(*node), is_late: false, is_local: true, ..items.summary() }
            }
            Self::Dynamic(node) => Summary { dynamic: Some(*node), ..local },
            Self::Pointer(..) | Self::Operand(_) | Self::Ir(_) => local,
            Self::Late(_) => Summary { is_late: true, ..Summary::default() },
            _ => Summary::default(),
        }
    }

    /// A node that it depends on, if it is not wholly known.
    pub fn dynamic_part(&self) -> Option<NodeId> {
        self.summary().dynamic
    }

    /// Roughly what it holds on the heap, apart from lists and records.
    pub fn own_bytes(&self) -> usize {
        match self {
            Self::Text(text) => 16 + text.len(),
            Self::Pieces(pieces) => size_of_val(&**pieces),
            Self::Real(_) | Self::Type(_) | Self::Function(_) | Self::Applied(_) => 96,
            Self::Declared(_) | Self::Evidence(_) | Self::Operand(_) => 160,
            _ => 0,
        }
    }

    /// What kind of thing it is, for a message.
    pub fn kind(&self) -> String {
        match self {
            Self::Bool(_) => "a truth value".into(),
            Self::Int(value) => format!("the integer {value}"),
            Self::Real(_) => format!("the number {self}"),
            Self::Float(float, _) => format!("a value of `{}`", float.name),
            Self::Dynamic(_) | Self::Choice(..) => "a value known only at run time".into(),
            Self::Text(_) | Self::Pieces(_) | Self::Applied(_) => "text".into(),
            Self::List(items) => format!("a list of {}", items.len()),
            Self::Record(_) => "a record".into(),
            Self::Type(_) | Self::Declared(_) | Self::Class(_) | Self::ListOf(..) => {
                format!("the type `{self}`")
            }
            Self::Function(_) | Self::Builtin(_) => format!("the function `{self}`"),
            Self::Chip(..) => format!("the chip `{self}`"),
            Self::Evidence(_) => "evidence".into(),
            Self::Late(name) => format!("`{name}`, which depends on the target"),
            Self::Pointer(..) => "a pointer".into(),
            Self::Operand(_) | Self::Ir(_) => "an operand".into(),
            Self::Constant(..) => "a constant for an intrinsic".into(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Real(value) => value.0.to_exact().fmt(f),
            Self::Float(float, bits) => float.format.value(*bits).fmt(f),
            Self::Text(text) | Self::Late(text) | Self::Chip(_, text) => f.write_str(text),
            Self::List(items) if items.len() > 8 => {
                write!(f, "[{}, ...]", items[..4].iter().format(", "))
            }
            Self::List(items) => write!(f, "[{}]", items.iter().format(", ")),
            Self::Record(fields) => {
                write!(
                    f,
                    "({})",
                    fields.iter().map(|(name, value)| format!("{name}: {value}")).join(", ")
                )
            }
            Self::Type(ty) => ty.fmt(f),
            Self::Declared(declared) => declared.form.fmt(f),
            Self::Class(class) => f.write_str(class.name()),
            Self::ListOf(class, count) => write!(f, "[{}; {count}]", class.name()),
            Self::Function(closure) => match &closure.settings {
                Some(settings) => write!(f, "{}({})", closure.name, settings.iter().format(", ")),
                None => f.write_str(&closure.name),
            },
            Self::Builtin(builtin) => f.write_str(builtin.name),
            other => f.write_str(&other.kind()),
        }
    }
}
