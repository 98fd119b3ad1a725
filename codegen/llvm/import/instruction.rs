//! Asks llc which instruction a call becomes, and fits one `asm` clause to all that it printed.

use super::signature::{Signature, param_name};
use crate::emit::ir::{Call, IrType, quoted};
use crate::model::{ScalarType, Setting, Slot, Toolchain, Type};
use itertools::Itertools;

/// An instruction with `{name}` in place of each operand's registers.
#[derive(Clone, Debug, PartialEq)]
pub struct Printed {
    mnemonic: String,
    operands: Vec<String>,
    modifiers: Vec<String>,
}

/// The operands in registers, each with its constraint in inline assembly. There are none unless
/// every one fills its registers. Those of the result's type are in `class`, if one is given.
fn traced<'a>(
    tools: &'a Toolchain,
    call: &'a Call,
    class: Option<&str>,
) -> Option<Vec<(Slot, &'a IrType, &'a str)>> {
    let params = call.arguments.iter().filter_map(|own| Some((Slot::Param(own.param()?), &own.ty)));
    let result = Some((Slot::Result, &call.result)).filter(|own| *own.1 != IrType::Void);
    let constrained = |(slot, ty): (Slot, &'a IrType)| {
        let kind = tools.registers.iter().find(|kind| {
            class.is_none_or(|class| *ty != call.result || kind.class == class)
                && kind.holds.as_ref().is_none_or(|scalar| IrType::from(scalar) == *ty)
                && (ty.bits() <= kind.bits || kind.many.is_some())
        })?;
        let is_whole = ty.bits().is_multiple_of(kind.bits) || ty.bits() == 16 && ty == ty.scalar();
        (is_whole && !matches!(ty, IrType::Pointer(_))).then_some((slot, ty, kind.class.as_str()))
    };
    params.unique_by(|own| own.0).chain(result).map(constrained).collect()
}

fn name(slot: Slot) -> String {
    match slot {
        Slot::Result => "out".to_owned(),
        Slot::Param(index) => param_name(index),
    }
}

/// A function that makes the call on its own arguments.
pub fn plain_function(number: usize, call: &Call) -> String {
    let params = call
        .arguments
        .iter()
        .filter_map(|own| Some((own.param()?, &own.ty)))
        .unique_by(|own| own.0);
    let params = params.map(|(index, ty)| format!("{ty} %{}", param_name(index))).format(", ");
    let (target, value) = if call.result == IrType::Void { ("", "") } else { ("%out = ", " %out") };
    let (result, call) = (&call.result, named(call));
    format!(
        "define {result} @f{number}({params}) {{\n  {target}call {call}\n  ret {result}{value}\n}}\n"
    )
}

fn named(call: &Call) -> String {
    call.with(|own| format!("%{}", own.param().map(param_name).unwrap_or_default()))
}

/// A function in which comments give each operand's registers. The inputs outlive the call, so that
/// the result shares registers with none.
pub fn traced_function(
    number: usize,
    tools: &Toolchain,
    call: &Call,
    class: Option<&str>,
) -> Option<String> {
    let operands = traced(tools, call, class)?;
    let remark = |word: &str| {
        format!("asm sideeffect {}", quoted(&format!("{} @{word} $0", tools.syntax.comment)))
    };
    let inputs = operands.iter().filter(|own| own.0 != Slot::Result);
    let defined = inputs.map(|(slot, ty, class)| {
        format!("  %{0} = call {ty} {1}, \"={class}\"()\n", name(*slot), remark(&name(*slot)))
    });
    let used = operands.iter().rev().map(|(slot, ty, class)| {
        let word = if *slot == Slot::Result { "out" } else { "end" };
        format!("  call void {}, \"{class}\"({ty} %{})\n", remark(word), name(*slot))
    });
    let target = if call.result == IrType::Void { "" } else { "%out = " };
    Some(format!(
        "define void @f{number}() {{\n{}  {target}call {}\n{}  ret void\n}}\n",
        defined.format(""),
        named(call),
        used.format("")
    ))
}

impl Printed {
    /// The last instruction that names the result, if it has all the inputs and no other register.
    pub fn find(body: &[&str], tools: &Toolchain, call: &Call) -> Option<Self> {
        let mark = format!("{} @", tools.syntax.comment);
        let remark = |line: &&'_ str| {
            line.strip_prefix(&mark)
                .and_then(|own| own.split_once(' '))
                .map(|(name, registers)| (name.to_owned(), registers.to_owned()))
        };
        let end = body.iter().position(|line| remark(line).is_some_and(|own| own.0 == "out"))?;
        let registers = body[..=end].iter().filter_map(remark).collect_vec();
        let lines = body[..end].iter().filter_map(|line| Self::parse(line, tools, &registers));
        let found = lines.rev().find(|own| own.count("out") > 0)?;
        let is_tied = |index: usize| {
            call.arguments.iter().any(|own| own.param() == Some(index) && own.ty == call.result)
        };
        let absent = call
            .arguments
            .iter()
            .filter_map(|own| own.param())
            .filter(|own| found.count(&param_name(*own)) == 0);
        let is_register = |operand: &String| {
            !operand.starts_with('{')
                && operand.parse::<i64>().is_err()
                && operand.contains(|c: char| c.is_ascii_digit())
        };
        let is_whole = absent
            .at_most_one()
            .is_ok_and(|absent| absent.is_none_or(|own| is_tied(own) && registers.len() > 2));
        (found.count("out") == 1 && is_whole && !found.operands.iter().any(is_register))
            .then_some(found)
    }

    fn parse(line: &str, tools: &Toolchain, registers: &[(String, String)]) -> Option<Self> {
        let code =
            line.split(&tools.syntax.comment).next()?.trim().strip_suffix(&tools.syntax.end)?;
        if code.contains(['"', '\\', '{', '}']) {
            return None;
        }
        let (mnemonic, rest) = code.split_once(char::is_whitespace)?;
        let mut parts = rest.trim().split(", ").collect_vec();
        let mut last = parts.pop()?.split(' ');
        parts.extend(last.next());
        // A half of a register has an ending such as `.l`.
        let whole = |text: &str| text.split('.').next().map(str::to_owned);
        let operand = |text: &&str| match registers.iter().find(|own| whole(&own.1) == whole(text))
        {
            Some((name, _)) => format!("{{{name}}}"),
            None => (*text).to_owned(),
        };
        Some(Self {
            mnemonic: mnemonic.to_owned(),
            operands: parts.iter().map(operand).collect(),
            modifiers: last.map_into().collect(),
        })
    }

    /// Says that the operands of the result's type are in `class`.
    pub fn in_class(mut self, call: &Call, class: &str) -> Self {
        let alike = call.arguments.iter().filter(|own| own.ty == call.result);
        for name in alike.filter_map(|own| own.param()).map(param_name).chain(["out".to_owned()]) {
            for operand in self.operands.iter_mut().filter(|own| **own == format!("{{{name}}}")) {
                *operand = format!("{{register({name}, \"{class}\")}}");
            }
        }
        self
    }

    fn count(&self, name: &str) -> usize {
        self.operands.iter().filter(|own| **own == format!("{{{name}}}")).count()
    }
}

/// What follows `asm`, if one clause gives every instruction that was seen. The last was seen with
/// every immediate at its highest.
pub fn clause(signature: &Signature, seen: &[(Setting, Printed)]) -> Option<String> {
    let (_, last) = seen.last()?;
    if seen.iter().any(|(_, own)| {
        (&own.mnemonic, own.operands.len()) != (&last.mnemonic, last.operands.len())
    }) {
        return None;
    }
    let explains = |rule: &dyn Fn(i64, &Printed) -> bool| {
        signature
            .immediates
            .iter()
            .copied()
            .find(|at| seen.iter().all(|(setting, own)| rule(setting[*at], own)))
    };
    let operand = |(at, text): (usize, &String)| match text.strip_prefix('{') {
        _ if seen.iter().any(|own| own.1.operands[at] != *text) => {
            explains(&|value, own| own.operands[at] == value.to_string()).map(param_name)
        }
        Some(name) => Some(name.trim_end_matches('}').to_owned()),
        None => Some(format!("\"{text}\"")),
    };
    let modifier = |text: &String| {
        let key = text.split(':').next()?;
        let of = |own: &Printed| {
            own.modifiers.iter().find(|own| own.split(':').next() == Some(key)).cloned()
        };
        if seen.iter().all(|own| own.1.modifiers.contains(text)) {
            return Some(format!("\"{text}\""));
        }
        let is_flag = |at: &usize| signature.params[*at] == Type::Scalar(ScalarType::Bool);
        if let Some(at) =
            explains(&|value, own| of(own) == (value != 0).then(|| text.clone())).filter(is_flag)
        {
            return Some(format!("\"{text}\" if {}", param_name(at)));
        }
        let at = explains(&|value, own| of(own) == (value != 0).then(|| format!("{key}:{value}")))
            .filter(|own| !is_flag(own))?;
        Some(format!("\"{key}:{{{0}}}\" if {0} != 0", param_name(at)))
    };
    let keys = |own: &'_ Printed| {
        own.modifiers.iter().map(|own| own.split(':').next().map(str::to_owned)).collect_vec()
    };
    if !seen.iter().all(|own| keys(&own.1).iter().all(|key| keys(last).contains(key))) {
        return None;
    }
    let operands = last.operands.iter().enumerate().map(operand).collect::<Option<Vec<_>>>()?;
    let first = format!("\"{}\"({})", last.mnemonic, operands.join(", "));
    let parts = std::iter::once(Some(first)).chain(last.modifiers.iter().map(modifier));
    Some(parts.collect::<Option<Vec<_>>>()?.join(", "))
}
