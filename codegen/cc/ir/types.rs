//! IR types. They print as the host spells them, without address spaces.

use super::tokens::{Tokens, closing, nesting, pieces};
use indexmap::IndexMap;
use itertools::Itertools;
use std::fmt;

const DEEPEST: usize = 64;
const LARGEST_VALUE: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Void,
    /// An integer or a float, with its width in bits.
    Scalar(String, usize),
    /// With its address space.
    Pointer(u32),
    Vector(usize, Box<Type>),
    Array(usize, Box<Type>),
    Struct {
        fields: Vec<Type>,
        packed: bool,
    },
    Named(String),
    /// What has no size, such as `metadata`.
    Unsized(String),
}

/// Where a value lies in memory.
#[derive(Clone, Copy)]
pub struct Layout {
    pub bytes: usize,
    pub alignment: usize,
}

impl Type {
    /// The type that `tokens` start with, and the tokens after it.
    pub fn parse<'t, 'a>(tokens: &'t Tokens<'a>) -> Option<(Self, &'t Tokens<'a>)> {
        Self::parse_nested(tokens, 0)
    }

    /// The first type in `tokens`, past any keywords and attributes.
    pub fn find<'t, 'a>(mut tokens: &'t Tokens<'a>) -> Option<(Self, &'t Tokens<'a>)> {
        loop {
            if let found @ Some(_) = Self::parse(tokens) {
                return found;
            }
            let last = if nesting(tokens.first()?) > 0 { closing(tokens, 0)? } else { 0 };
            tokens = &tokens[last + 1..];
        }
    }

    fn parse_nested<'t, 'a>(
        tokens: &'t Tokens<'a>,
        depth: usize,
    ) -> Option<(Self, &'t Tokens<'a>)> {
        let inner = |tokens| Self::parse_nested(tokens, depth + 1);
        let scalar = |name: &str, bits| Self::Scalar(name.to_owned(), bits);
        if depth > DEEPEST {
            return None;
        }
        Some(match tokens {
            ["ptr", "addrspace", "(", space, ")", rest @ ..] => {
                (Self::Pointer(space.parse().ok()?), rest)
            }
            ["ptr", rest @ ..] => (Self::Pointer(0), rest),
            ["void", rest @ ..] => (Self::Void, rest),
            [name @ ("half" | "bfloat"), rest @ ..] => (scalar(name, 16), rest),
            [name @ "float", rest @ ..] => (scalar(name, 32), rest),
            [name @ "double", rest @ ..] => (scalar(name, 64), rest),
            [name @ ("metadata" | "token"), rest @ ..] => (Self::Unsized((*name).to_owned()), rest),
            ["<", "{", ..] => match inner(&tokens[1..])? {
                (Self::Struct { fields, .. }, [">", rest @ ..]) => {
                    (Self::Struct { fields, packed: true }, rest)
                }
                _ => return None,
            },
            ["{", ..] => {
                let close = closing(tokens, 0)?;
                let fields =
                    pieces(&tokens[1..close]).into_iter().map(|field| Some(inner(field)?.0));
                (
                    Self::Struct { fields: fields.collect::<Option<_>>()?, packed: false },
                    &tokens[close + 1..],
                )
            }
            [open @ ("<" | "["), count, "x", rest @ ..] => {
                let (element, rest) = inner(rest)?;
                let sequence = if *open == "<" { Self::Vector } else { Self::Array };
                (sequence(count.parse().ok()?, Box::new(element)), rest.get(1..)?)
            }
            [name, rest @ ..] if name.starts_with('%') => (Self::Named((*name).to_owned()), rest),
            [name, rest @ ..] => {
                (scalar(name, name.strip_prefix('i')?.parse::<u16>().ok()?.into()), rest)
            }
            [] => return None,
        })
    }

    /// The bytes that a store writes, for a type that registers could hold.
    pub fn stored_bytes(&self) -> Option<usize> {
        let bytes = match self {
            Self::Scalar(..) | Self::Vector(..) => self.bits()?.div_ceil(8),
            _ => self.layout(&IndexMap::new())?.bytes,
        };
        (bytes <= LARGEST_VALUE).then_some(bytes)
    }

    fn bits(&self) -> Option<usize> {
        match self {
            Self::Scalar(_, bits) => Some(*bits),
            Self::Pointer(_) => Some(64),
            Self::Vector(count, element) => count.checked_mul(element.bits()?),
            _ => None,
        }
    }

    pub fn layout(&self, named: &IndexMap<&str, Type>) -> Option<Layout> {
        // A budget, since a few named structs can describe an enormous tree, or a circle.
        self.layout_within(named, &mut 100_000, 0)
    }

    fn layout_within(
        &self,
        named: &IndexMap<&str, Type>,
        budget: &mut u32,
        depth: usize,
    ) -> Option<Layout> {
        *budget = budget.checked_sub(1).filter(|_| depth < 4 * DEEPEST)?;
        let mut inner = |ty: &Type| ty.layout_within(named, budget, depth + 1);
        match self {
            Self::Void => Some(Layout { bytes: 0, alignment: 1 }),
            Self::Unsized(_) => None,
            Self::Named(name) => inner(named.get(name.as_str())?),
            Self::Scalar(..) | Self::Pointer(_) | Self::Vector(..) => {
                let bytes = self.bits()?.div_ceil(8).checked_next_power_of_two()?;
                Some(Layout { bytes, alignment: bytes })
            }
            Self::Array(count, element) => {
                let element = inner(element)?;
                Some(Layout { bytes: count.checked_mul(element.bytes)?, ..element })
            }
            Self::Struct { fields, packed } => {
                let (mut bytes, mut alignment) = (0usize, 1);
                for field in fields {
                    let field = inner(field)?;
                    let own = if *packed { 1 } else { field.alignment };
                    bytes = bytes.checked_next_multiple_of(own)?.checked_add(field.bytes)?;
                    alignment = own.max(alignment);
                }
                Some(Layout { bytes: bytes.checked_next_multiple_of(alignment)?, alignment })
            }
        }
    }

    /// The same type with `replacement` for each `part` in it.
    pub fn replace(&self, part: &Type, replacement: &Type) -> Type {
        let inner = |ty: &Type| ty.replace(part, replacement);
        match self {
            _ if self == part => replacement.clone(),
            Self::Array(count, element) => Self::Array(*count, Box::new(inner(element))),
            Self::Struct { fields, packed } => {
                Self::Struct { fields: fields.iter().map(inner).collect(), packed: *packed }
            }
            _ => self.clone(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Pointer(_) => f.write_str("ptr"),
            Self::Scalar(name, _) | Self::Named(name) | Self::Unsized(name) => f.write_str(name),
            Self::Vector(count, element) => write!(f, "<{count} x {element}>"),
            Self::Array(count, element) => write!(f, "[{count} x {element}]"),
            Self::Struct { fields, packed: false } => {
                write!(f, "{{ {} }}", fields.iter().join(", "))
            }
            Self::Struct { fields, packed: true } => {
                write!(f, "<{{ {} }}>", fields.iter().join(", "))
            }
        }
    }
}
