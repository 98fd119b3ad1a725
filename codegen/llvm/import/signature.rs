//! A builtin's prototype in the spec's types, and C that calls it.

use crate::emit::c;
use crate::emit::headers::prototype::{Base, CType, Prototype};
use crate::model::{Builtin, FloatType, IntType, Language, PointerType, ScalarType, Setting, Type};
use itertools::Itertools;
use std::sync::Arc;

pub struct Signature {
    /// It lists no arguments.
    pub builtin: Builtin,
    pub params: Vec<Type>,
    /// The positions of those that must be constant.
    pub immediates: Vec<usize>,
    pub result: Option<Type>,
}

/// `a`, `b`, ...
pub fn param_name(index: usize) -> String {
    ('a'..='w').nth(index).map_or_else(|| format!("x{index}"), String::from)
}

impl Signature {
    pub fn new(name: &str, code: &str, formats: &[Arc<FloatType>]) -> Result<Self, String> {
        let prototype = Prototype::parse(code)?;
        if prototype.result.pointer.is_some() {
            return Err("it returns a pointer, which an op cannot".to_owned());
        }
        let mut builtin = Builtin { name: name.to_owned(), ..Builtin::default() };
        let mut convert = |ty: &CType| spec_type(ty, formats, &mut builtin.c_types);
        let result = (prototype.result.base != Base::Void)
            .then(|| convert(&prototype.result))
            .transpose()?;
        let params = prototype.params.iter().map(convert).try_collect()?;
        let immediates = prototype.params.iter().positions(|own| own.is_constant).collect();
        builtin.c_types.dedup();
        Ok(Self { builtin, params, immediates, result })
    }

    /// A function on a line of its own for each setting. The operands are global variables, so that
    /// no calling convention comes between them and the call. Also gives the line of the first.
    pub fn callers(&self, settings: &[Setting]) -> (String, usize) {
        let variables = self.params.iter().enumerate().map(|(index, ty)| (format!("p{index}"), ty));
        let variables = variables.chain(self.result.iter().map(|ty| ("out".to_owned(), ty)));
        let mut lines = Vec::new();
        for (name, ty) in variables {
            let ty = c::as_declared(ty, &self.builtin);
            lines.extend(c::typedef(&ty, Language::C));
            lines.push(format!("extern {};", c::declarator(&ty, &name, Language::C)));
        }
        let first = lines.len() + 1;
        for (number, setting) in settings.iter().enumerate() {
            let arguments = setting.iter().enumerate().map(|(index, value)| {
                if self.immediates.contains(&index) {
                    value.to_string()
                } else {
                    format!("p{index}")
                }
            });
            let target = if self.result.is_some() { "out = " } else { "" };
            lines.push(format!(
                "void f{number}(void) {{ {target}{}({}); }}",
                self.builtin.name,
                arguments.format(", ")
            ));
        }
        (lines.join("\n"), first)
    }
}

fn spec_type(
    ty: &CType,
    formats: &[Arc<FloatType>],
    c_types: &mut Vec<(ScalarType, String)>,
) -> Result<Type, String> {
    let element = match ty.base {
        Base::Void => ScalarType::Int(IntType { bits: 8, signed: false }),
        Base::Bool => ScalarType::Bool,
        Base::Int(int) => ScalarType::Int(int),
        Base::Float(name) => {
            let usual = if name == "__fp16" { "_Float16" } else { name };
            let format = formats.iter().find(|format| format.c.as_deref() == Some(usual));
            let format = format.ok_or_else(|| format!("no format of the spec is C's `{usual}`"))?;
            let element = ScalarType::Float(format.clone());
            c_types.extend((usual != name).then(|| (element.clone(), name.to_owned())));
            element
        }
    };
    Ok(match (ty.pointer, ty.length) {
        (Some(pointer), vector) => {
            let (writable, space) = (!pointer.is_const, pointer.space);
            Type::Pointer(PointerType { element, vector, writable, space, per_lane: false })
        }
        (None, Some(length)) => Type::Vector(length, element),
        (None, None) => Type::Scalar(element),
    })
}
