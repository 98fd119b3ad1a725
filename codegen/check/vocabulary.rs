//! The names that the language itself defines.

use super::value::{Class, Value};
use crate::model::{IntType, ScalarType};
use crate::number::Exact;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Builtin {
    pub name: &'static str,
    /// Those after the first `required` may be left out. With none listed, it takes any number.
    pub params: &'static [&'static str],
    pub required: usize,
}

const fn all_of(name: &'static str, params: &'static [&'static str]) -> Builtin {
    Builtin { name, params, required: params.len() }
}

static BUILTINS: &[Builtin] = &[
    all_of("abs", &["x"]),
    all_of("add", &["x", "y"]),
    all_of("all", &["list"]),
    all_of("any", &["list"]),
    all_of("assumed", &["source"]),
    all_of("bits", &["x"]),
    all_of("branch", &["x"]),
    all_of("code", &["x"]),
    all_of("constant", &["value", "type"]),
    all_of("count", &["list"]),
    all_of("count_ones", &["x"]),
    all_of("exp", &["x"]),
    all_of("fadd", &["x", "y"]),
    all_of("finite", &["x"]),
    all_of("floor", &["x", "grid"]),
    all_of("flush", &["x"]),
    all_of("fmul", &["x", "y"]),
    all_of("fsub", &["x", "y"]),
    all_of("grid", &[]),
    all_of("hardware", &["source"]),
    all_of("is_nan", &["x"]),
    all_of("join", &["list", "separator"]),
    all_of("lead", &["x"]),
    all_of("len", &["list"]),
    all_of("manual", &["source"]),
    Builtin { name: "max", params: &["x", "y"], required: 1 },
    Builtin { name: "min", params: &["x", "y"], required: 1 },
    Builtin {
        name: "mma",
        params: &["a", "b", "c", "step", "type", "index", "at", "scale_a", "scale_b"],
        required: 5,
    },
    all_of("model", &["source"]),
    all_of("mul", &["x", "y"]),
    Builtin { name: "mut_ptr", params: &["type", "space"], required: 1 },
    all_of("near", &["x", "grid"]),
    all_of("poison", &["type"]),
    all_of("pow2", &["power"]),
    Builtin { name: "ptr", params: &["type", "space", "per_lane"], required: 1 },
    all_of("ref", &["operand", "type"]),
    all_of("register", &["operand", "classes"]),
    all_of("replace", &["text", "old", "new"]),
    Builtin { name: "round", params: &["x", "type", "nan"], required: 2 },
    all_of("saturate", &["x", "type"]),
    all_of("scale", &["x", "power"]),
    all_of("signbit", &["x"]),
    all_of("sub", &["x", "y"]),
    all_of("sum", &["list"]),
    all_of("trunc", &["x", "grid"]),
    all_of("upper", &["text"]),
    all_of("wrap", &["x", "type"]),
];

/// The value of one of the language's own names.
pub fn named(name: &str) -> Option<Value> {
    if let Some(builtin) = BUILTINS.iter().find(|builtin| builtin.name == name) {
        return Some(Value::Builtin(builtin));
    }
    if let Some((_, class)) = Class::NAMES.iter().find(|pair| pair.0 == name) {
        return Some(Value::Class(*class));
    }
    Some(match name {
        "true" | "false" => Value::Bool(name == "true"),
        "inf" => Value::real(Exact::infinity(false)),
        "nan" => Value::real(Exact::NAN),
        "bool" => Value::scalar_type(ScalarType::Bool),
        _ => {
            let bits = name
                .strip_prefix(['i', 'u'])
                .filter(|digits| !digits.starts_with('0'))?
                .parse()
                .ok();
            let bits = bits.filter(|bits| (1..=64).contains(bits))?;
            Value::scalar_type(ScalarType::Int(IntType { bits, signed: name.starts_with('i') }))
        }
    })
}

pub fn names<'n>() -> impl Iterator<Item = &'n str> {
    let constants = [
        "true", "false", "inf", "nan", "bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64",
    ];
    BUILTINS
        .iter()
        .map(|builtin| builtin.name)
        .chain(Class::NAMES.map(|pair| pair.0))
        .chain(constants)
}
