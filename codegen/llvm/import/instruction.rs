//! Asks llc which instruction a call becomes, and fits one `asm` clause to all that it printed.

use super::lowering::Lowering;
use super::signature::{Signature, param_name};
use super::skeleton::chosen;
use crate::emit::ir::{Call, IrType, Source, quoted};
use crate::model::{ScalarType, Setting, Slot, Toolchain, Type};
use itertools::Itertools;

/// An instruction with `{name}` in place of each operand's registers.
#[derive(Clone, Debug, PartialEq)]
pub struct Printed {
    mnemonic: String,
    operands: Vec<String>,
    modifiers: Vec<String>,
}

/// Writes functions in which comments give each operand's registers, and reads llc's output for them.
pub struct Tracer<'a> {
    pub tools: &'a Toolchain,
    pub signature: &'a Signature,
    /// The register class of the result and the accumulator, if it is not the usual one.
    pub class: Option<&'a str>,
}

fn name(slot: Slot) -> String {
    match slot {
        Slot::Result => "out".to_owned(),
        Slot::Param(index) => param_name(index),
    }
}

/// How many elements of a parameter the call takes one by one, if it is an array.
pub fn array_length(call: &Call, param: usize) -> Option<usize> {
    let is_element =
        |source| matches!(source, Source::Param { param: own, element: Some(_) } if own == param);
    Some(call.arguments.iter().filter(|own| is_element(own.source)).count()).filter(|own| *own > 0)
}

/// The result, and the last parameter of its type.
fn accumulators(call: &Call) -> impl Iterator<Item = Slot> {
    let last = call.params().filter(|own| *own.1 == call.result).last();
    [Slot::Result].into_iter().chain(last.map(|own| Slot::Param(own.0)))
}

impl Tracer<'_> {
    /// The constraint in inline assembly for a value that fills its registers.
    fn constraint(&self, call: &Call, slot: Slot, ty: &IrType) -> Option<&str> {
        let class = self.class.filter(|_| accumulators(call).contains(&slot));
        let kind = self.tools.registers.iter().find(|kind| {
            class.is_none_or(|class| kind.class == class)
                && kind.holds.as_ref().is_none_or(|scalar| IrType::from(scalar) == *ty)
                && (ty.bits() <= kind.bits || kind.many.is_some())
        })?;
        let is_whole = match ty {
            // In a run of registers, its width would depend on its address space.
            IrType::Pointer(_) => ty.bits() == kind.bits,
            _ => ty.bits().is_multiple_of(kind.bits) || ty.bits() == 16 && ty == ty.scalar(),
        };
        is_whole.then_some(&kind.class)
    }

    /// The inputs outlive the call, so that the result shares registers with none.
    pub fn function(&self, number: usize, call: &Call) -> Option<String> {
        let remark = |word: &str| {
            format!(
                "asm sideeffect {}",
                quoted(&format!("{} @{word} $0", self.tools.syntax.comment))
            )
        };
        let read = |slot, ty: &IrType, value: &str| {
            let inline = remark(if slot == Slot::Result { "out" } else { "end" });
            let class = self.constraint(call, slot, ty)?;
            Some(format!("  call void {inline}, \"{class}\"({ty} %{value})"))
        };
        let mut lines = vec![format!("define void @f{number}() {{")];
        for (param, ty) in call.params() {
            let (name, class) = (param_name(param), self.constraint(call, Slot::Param(param), ty)?);
            lines.push(format!("  %{name} = call {ty} {}, \"={class}\"()", remark(&name)));
        }
        lines.push(call.statement(param_name));
        match &call.result {
            IrType::Void => {}
            IrType::Struct(fields) if self.signature.destination.is_some() => {
                for (at, ty) in fields.iter().enumerate() {
                    lines.push(format!("  %out.{at} = extractvalue {} %out, {at}", call.result));
                    lines.push(read(Slot::Result, ty, &format!("out.{at}"))?);
                }
            }
            IrType::Struct(_) => return None,
            ty => lines.push(read(Slot::Result, ty, "out")?),
        }
        for (param, ty) in call.params() {
            lines.push(read(Slot::Param(param), ty, &param_name(param))?);
        }
        Some(lines.join("\n") + "\n  ret void\n}\n")
    }

    /// The last instruction that names the result, or else an input, if it has all the inputs and
    /// no other register.
    pub fn find(&self, body: &[&str], call: &Call) -> Option<Printed> {
        let (syntax, mark) = (&self.tools.syntax, format!("{} @", self.tools.syntax.comment));
        let remarks = body.iter().filter_map(|line| line.strip_prefix(&mark)?.split_once(' '));
        let remarks = remarks.into_group_map();
        let slots = call.params().map(|own| Slot::Param(own.0));
        let slots =
            Some(Slot::Result).filter(|_| call.result != IrType::Void).into_iter().chain(slots);
        let registers = slots.map(|slot| {
            let own = remarks.get(&*name(slot))?;
            let listed = match slot {
                Slot::Result => self.signature.destination.map(|_| own.join(", ")),
                Slot::Param(at) => {
                    array_length(call, at).map(|count| vec![own[0]; count].join(", "))
                }
            };
            let (open, close) = &syntax.brackets;
            Some((
                name(slot),
                listed.map_or(own[0].to_owned(), |own| format!("{open}{own}{close}")),
            ))
        });
        let registers = registers.collect::<Option<Vec<_>>>()?;
        let is_read =
            |line: &str| ["out ", "end "].iter().any(|own| line.starts_with(&(mark.clone() + own)));
        let code = body.iter().take_while(|line| !is_read(line));
        let code = code.filter_map(|line| line.split(&syntax.comment).next()).map(str::trim);
        let statements = code.map(str::to_owned).coalesce(|start, rest| {
            let goes_on = syntax.wraps && !start.is_empty() && !start.ends_with(&syntax.end);
            if goes_on { Ok(format!("{start} {rest}")) } else { Err((start, rest)) }
        });
        let types = call.params().map(|own| (Slot::Param(own.0), own.1));
        let types = types.chain([(Slot::Result, &call.result)]);
        let halves = types.filter(|own| own.1.bits() == 16).map(|own| name(own.0)).collect_vec();
        let printed =
            statements.filter_map(|own| Printed::parse(&own, self.tools, &registers, &halves));
        let leader = &registers.first()?.0;
        let found = printed.filter(|own| own.count(leader) > 0).last()?;
        let absent = call.params().filter(|own| found.count(&param_name(own.0)) == 0);
        let is_tied = |(_, ty): (usize, &IrType)| *ty == call.result && registers.len() > 2;
        let is_whole = absent.at_most_one().is_ok_and(|absent| absent.is_none_or(is_tied));
        let is_register = |operand: &String| {
            registers.iter().all(|own| !operand.contains(&format!("{{{}}}", own.0)))
                && operand.parse::<i64>().is_err()
                && operand.contains(|c: char| c.is_ascii_digit() || "\"\\{}".contains(c))
        };
        let is_plain =
            found.count(leader) == 1 && is_whole && !found.operands.iter().any(is_register);
        is_plain.then(|| self.class.into_iter().fold(found, |own, class| own.in_class(call, class)))
    }
}

impl Printed {
    /// `halves` names the operands that take half a register.
    fn parse(
        statement: &str,
        tools: &Toolchain,
        registers: &[(String, String)],
        halves: &[String],
    ) -> Option<Self> {
        let code = statement.strip_suffix(&tools.syntax.end)?;
        let (mnemonic, rest) = code.split_once(char::is_whitespace)?;
        let mut rest = match tools.syntax.wraps {
            true => rest.split(',').map(str::trim).join(", "),
            false => rest.trim().to_owned(),
        };
        // An array has commas of its own, so it is named first.
        for (name, text) in registers.iter().filter(|own| own.1.contains(", ")) {
            rest = rest.replace(text, &format!("{{{name}}}"));
        }
        let mut parts = rest.split(", ").collect_vec();
        let mut last = parts.pop()?.split(' ');
        parts.extend(last.next());
        // A half of a register has an ending such as `.l`, if the spec gives it one.
        let endings = tools.registers.iter().flat_map(|kind| &kind.one);
        let endings = endings.filter_map(|own| own.split('#').nth(1)).filter(|own| !own.is_empty());
        let whole = |text: &str| {
            endings.clone().find_map(|own| text.strip_suffix(own)).unwrap_or(text).to_owned()
        };
        let operand = |text: &&str| {
            let spelt = registers.iter().find_map(|(name, own)| match text {
                _ if own == text || halves.contains(name) && whole(own) == whole(text) => {
                    Some(format!("{{{name}}}"))
                }
                _ => (*text == format!("[{own}]")).then(|| format!("[{{{name}}}]")),
            });
            spelt.unwrap_or_else(|| (*text).to_owned())
        };
        let modifiers = last.map(str::to_owned).collect_vec();
        let is_text = !modifiers.iter().any(|own| own.contains(['"', '\\', '{', '}']));
        let operands = parts.iter().map(operand).collect();
        is_text.then(|| Self { mnemonic: mnemonic.to_owned(), operands, modifiers })
    }

    /// Says that the result and the accumulator are in `class`.
    fn in_class(mut self, call: &Call, class: &str) -> Self {
        for name in accumulators(call).map(name) {
            for operand in self.operands.iter_mut().filter(|own| **own == format!("{{{name}}}")) {
                *operand = format!("{{register({name}, \"{class}\")}}");
            }
        }
        self
    }

    fn count(&self, name: &str) -> usize {
        self.operands.iter().filter(|own| own.contains(&format!("{{{name}}}"))).count()
    }
}

/// What follows `asm`, if one clause gives every instruction that was seen. The last was seen with
/// every immediate at its highest.
pub fn clause(
    signature: &Signature,
    lowering: &Lowering,
    seen: &[(Setting, Printed)],
) -> Option<String> {
    let (_, last) = seen.last()?;
    if seen.iter().any(|own| own.1.operands.len() != last.operands.len()) {
        return None;
    }
    let mnemonic = |choice| {
        let alike = seen.iter().filter(|own| lowering.choice(&own.0) == choice);
        alike.map(|own| format!("\"{}\"", own.1.mnemonic)).all_equal_value().ok()
    };
    let mnemonics = (0..lowering.intrinsics.len()).map(mnemonic).collect::<Option<Vec<_>>>()?;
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
    let first = format!("{}({})", chosen(signature, lowering, &mnemonics), operands.join(", "));
    let parts = std::iter::once(Some(first)).chain(last.modifiers.iter().map(modifier));
    Some(parts.collect::<Option<Vec<_>>>()?.join(", "))
}
