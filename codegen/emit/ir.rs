//! Small typed pieces of LLVM IR, which all emitters and tools share.
//!
//! Promise: every piece prints as LLVM itself prints it, so it serves as input and in a CHECK line.

use crate::model::{Instance, Intrinsic, Passed, ScalarType, Slot, Type};
use itertools::Itertools;
use std::fmt;

/// A type of LLVM IR. It has no signedness, and a format that LLVM lacks is an integer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum IrType {
    Void,
    Int(u32),
    /// LLVM's name for it, and its width.
    Float(String, u32),
    Vector(usize, Box<IrType>),
    /// Two fields or more.
    Struct(Vec<IrType>),
    /// In this address space.
    Pointer(u32),
}

/// A call of an intrinsic under one setting of the immediates.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// With the suffixes of its overloads.
    pub name: String,
    pub result: IrType,
    /// Arrays are laid flat.
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub ty: IrType,
    pub source: Source,
}

/// Where an argument's value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The parameter at this position, or one element of it if it is an array.
    Param {
        param: usize,
        element: Option<usize>,
    },
    /// The immediate at this position, passed as it is.
    Immediate {
        param: usize,
        value: i64,
    },
    Constant(i64),
    Poison,
}

impl From<&ScalarType> for IrType {
    fn from(scalar: &ScalarType) -> Self {
        match scalar {
            ScalarType::Float(float) if let Some(name) = &float.llvm => {
                Self::Float(name.clone(), scalar.bits())
            }
            _ => Self::Int(scalar.bits()),
        }
    }
}

impl From<&Type> for IrType {
    /// An array is the struct in which an intrinsic returns it.
    fn from(ty: &Type) -> Self {
        match ty {
            Type::Scalar(scalar) => scalar.into(),
            Type::Vector(count, scalar) => Self::Vector(*count, Box::new(scalar.into())),
            Type::Array(count, element) => Self::of_results(vec![(&**element).into(); *count]),
            Type::Pointer(pointer) => Self::Pointer(pointer.space),
        }
    }
}

impl IrType {
    /// The type in which a call returns these values.
    pub fn of_results(mut results: Vec<Self>) -> Self {
        match results.len() {
            0 => Self::Void,
            1 => results.remove(0),
            _ => Self::Struct(results),
        }
    }

    /// What it adds to the name of an overloaded intrinsic, such as `v8f32`.
    pub fn suffix(&self) -> String {
        match self {
            Self::Void => "isVoid".to_owned(),
            Self::Int(bits) => format!("i{bits}"),
            Self::Float(name, _) if name == "bfloat" => "bf16".to_owned(),
            Self::Float(_, bits) => format!("f{bits}"),
            Self::Vector(count, element) => format!("v{count}{}", element.suffix()),
            Self::Struct(fields) => format!("sl_{}s", fields.iter().map(Self::suffix).format("")),
            Self::Pointer(space) => format!("p{space}"),
        }
    }

    /// The scalars that it, or its first field, is made of.
    pub fn scalar(&self) -> &Self {
        match self {
            Self::Vector(_, element) => element.scalar(),
            Self::Struct(fields) => fields[0].scalar(),
            scalar => scalar,
        }
    }

    pub fn bits(&self) -> usize {
        match self {
            Self::Void => 0,
            Self::Int(bits) | Self::Float(_, bits) => *bits as usize,
            Self::Vector(count, element) => count * element.bits(),
            Self::Struct(fields) => fields.iter().map(Self::bits).sum(),
            Self::Pointer(_) => 64,
        }
    }

    /// Its natural alignment in bytes.
    pub fn alignment(&self) -> usize {
        self.bits().div_ceil(8).next_power_of_two()
    }

    /// An integer constant of this type. LLVM prints each as a signed number.
    pub fn constant(&self, value: i64) -> String {
        match self {
            Self::Int(1) => (value != 0).to_string(),
            Self::Int(bits @ 2..64) => (value << (64 - bits) >> (64 - bits)).to_string(),
            _ => value.to_string(),
        }
    }
}

impl fmt::Display for IrType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float(name, _) => f.write_str(name),
            Self::Vector(count, element) => write!(f, "<{count} x {element}>"),
            Self::Struct(fields) => write!(f, "{{ {} }}", fields.iter().format(", ")),
            Self::Pointer(0) => f.write_str("ptr"),
            Self::Pointer(space) => write!(f, "ptr addrspace({space})"),
        }
    }
}

impl Call {
    /// The intrinsic of one of the instance's cases, whose setting this is.
    pub fn new(instance: &Instance, intrinsic: &Intrinsic, setting: &[i64]) -> Self {
        let suffixes = intrinsic.overloads.iter().map(|used| IrType::from(&used.ty).suffix());
        let overloaded = intrinsic.overloads.iter().find(|used| used.slot == Slot::Result);
        let result =
            overloaded.map(|used| &used.ty).or(instance.result.as_ref().map(|own| &own.carrier));
        let mut arguments = Vec::new();
        for passed in &intrinsic.arguments {
            let mut push = |ty, source| arguments.push(Argument { ty, source });
            match passed {
                Passed::Constant(ty, value) => push(ty.into(), Source::Constant(*value)),
                Passed::Poison(ty) => push(ty.into(), Source::Poison),
                Passed::Operand(used) => match (used.slot, &used.ty) {
                    (Slot::Result, _) => {}
                    (Slot::Param(param), ty) if instance.params[param].is_constant() => {
                        push(ty.into(), Source::Immediate { param, value: setting[param] })
                    }
                    (Slot::Param(param), Type::Array(count, ty)) => (0..*count).for_each(|index| {
                        push((&**ty).into(), Source::Param { param, element: Some(index) })
                    }),
                    (Slot::Param(param), ty) => {
                        push(ty.into(), Source::Param { param, element: None })
                    }
                },
            }
        }
        let name = std::iter::once(intrinsic.name.clone()).chain(suffixes).join(".");
        let result = match &intrinsic.returns[..] {
            [] => result.map_or(IrType::Void, IrType::from),
            listed => IrType::of_results(listed.iter().map_into().collect()),
        };
        Self { name, result, arguments }
    }

    /// `declare T @name(U, V)`
    pub fn declaration(&self) -> String {
        let types = self.arguments.iter().map(|argument| &argument.ty).format(", ");
        format!("declare {} @{}({types})", self.result, self.name)
    }

    /// `T @name(U x, V 1)`, as it follows `call`. `value` spells each argument that is not constant.
    pub fn with(&self, mut value: impl FnMut(&Argument) -> String) -> String {
        let arguments = self.arguments.iter().map(|argument| {
            format!("{} {}", argument.ty, argument.constant().unwrap_or_else(|| value(argument)))
        });
        format!("{} @{}({})", self.result, self.name, arguments.format(", "))
    }

    /// The parameters that it passes, once each. Every element of an array is the same value.
    pub fn params(&self) -> impl Iterator<Item = (usize, &IrType)> {
        let params = self.arguments.iter().filter_map(|own| Some((own.param()?, &own.ty)));
        params.unique_by(|own| own.0)
    }

    /// The same as [`Self::with`], with each parameter in the value that `name` names.
    pub fn on(&self, name: impl Fn(usize) -> String) -> String {
        self.with(|own| format!("%{}", own.param().map(&name).unwrap_or_default()))
    }

    /// The instruction, which leaves any result in `%out`.
    pub fn statement(&self, name: impl Fn(usize) -> String) -> String {
        let target = if self.result == IrType::Void { "" } else { "%out = " };
        format!("  {target}call {}", self.on(name))
    }

    /// The instruction that returns `%out`, if there is one.
    pub fn ret(&self) -> String {
        format!("  ret {}{}", self.result, if self.result == IrType::Void { "" } else { " %out" })
    }

    /// The function `f{number}`, which makes the call on its own arguments.
    pub fn function(&self, number: usize) -> String {
        let name = |param| format!("p{param}");
        let params = self.params().map(|(param, ty)| format!("{ty} %{}", name(param))).join(", ");
        let (result, statement) = (&self.result, self.statement(name));
        format!("define {result} @f{number}({params}) {{\n{statement}\n{}\n}}", self.ret())
    }

    /// The results one by one, as LLVM's table lists them.
    pub fn results(&self) -> Vec<&IrType> {
        match &self.result {
            IrType::Void => Vec::new(),
            IrType::Struct(fields) => fields.iter().collect(),
            single => vec![single],
        }
    }

    /// The types of the result and of the arguments.
    pub fn types(&self) -> impl Iterator<Item = &IrType> {
        std::iter::once(&self.result).chain(self.arguments.iter().map(|argument| &argument.ty))
    }
}

impl Argument {
    pub fn constant(&self) -> Option<String> {
        match self.source {
            Source::Immediate { value, .. } | Source::Constant(value) => {
                Some(self.ty.constant(value))
            }
            Source::Poison => Some("poison".to_owned()),
            Source::Param { .. } => None,
        }
    }

    /// The position of the parameter that it passes, unless it is constant.
    pub fn param(&self) -> Option<usize> {
        if let Source::Param { param, .. } = self.source { Some(param) } else { None }
    }
}

/// A string literal. With its colons escaped, no text in it is a directive of lit or FileCheck.
pub fn quoted(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b' '..=b'~' if !b"\"\\:".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    });
    format!("\"{}\"", escaped.format(""))
}
