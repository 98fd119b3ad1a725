//! Instructions as text for the assembler, and as patterns for what llc prints.

use super::plan::Subject;
use super::text::{Match, any_of, escaped};
use crate::model::{Instruction, Piece, Registers, Toolchain, Type, Use};
use itertools::Itertools;
use std::collections::HashMap;

/// The registers that hold an operand, or one element of an array.
#[derive(Clone, Copy)]
pub struct Home<'a> {
    pub kind: &'a Registers,
    pub count: usize,
}

/// An array's element and length. Anything else is its own only element.
pub fn elements(ty: &Type) -> (&Type, Option<usize>) {
    match ty {
        Type::Array(count, element) => (element, Some(*count)),
        _ => (ty, None),
    }
}

/// Where an operand may be, the place to test first.
pub fn homes<'a>(tools: &'a Toolchain, used: &Use) -> Vec<Home<'a>> {
    let ty = elements(&used.ty).0;
    let in_class = |class: Option<&String>| {
        let fits = |kind: &&Registers| {
            class.is_none_or(|class| *class == kind.class)
                && kind.holds.as_ref().is_none_or(|scalar| *ty == Type::Scalar(scalar.clone()))
                && (ty.bits() <= kind.bits || kind.many.is_some())
        };
        tools
            .registers
            .iter()
            .find(fits)
            .map(|kind| Home { kind, count: ty.bits().div_ceil(kind.bits) })
    };
    match &used.classes[..] {
        [] => in_class(None).into_iter().collect(),
        classes => classes.iter().filter_map(|class| in_class(Some(class))).collect(),
    }
}

impl Home<'_> {
    /// Regular expressions for what names the registers, and for what may follow it. A half of a
    /// register has such an ending in an instruction, but not always in inline assembly.
    pub fn regex(self) -> (String, String) {
        let numbered = |spelling: &str| spelling.split('#').map(escaped).join("[0-9]+");
        match &self.kind.many {
            Some(many) if self.count > 1 => (numbered(many), String::new()),
            _ => {
                let halves = self.kind.one.iter().filter_map(|own| own.split_once('#'));
                let (starts, ends): (Vec<_>, Vec<_>) =
                    halves.map(|own| (escaped(own.0), escaped(own.1))).unzip();
                (any_of(starts) + "[0-9]+", any_of(ends))
            }
        }
    }

    fn text(self, first: usize) -> String {
        let numbered =
            |spelling: &str, number: usize| spelling.replacen('#', &number.to_string(), 1);
        match &self.kind.many {
            Some(many) if self.count > 1 => {
                numbered(&numbered(many, first), first + self.count - 1)
            }
            _ => numbered(&self.kind.one[0], first),
        }
    }
}

/// The operands that are in registers.
pub fn register_uses<'a>(subject: &Subject, instruction: &'a Instruction) -> Vec<&'a Use> {
    let used = instruction.operands.iter().flatten().filter_map(|piece| match piece {
        Piece::Operand(used) => Some(used),
        Piece::Text(_) => None,
    });
    used.filter(|used| subject.constant(used).is_none()).collect()
}

/// Any registers of the right class and number.
pub fn any_registers(tools: &Toolchain, used: &Use) -> Match {
    let each = homes(tools, used).into_iter().map(Home::regex).map(|(name, end)| name + &end);
    let one = match any_of(each) {
        _ if tools.registers.is_empty() => "[^,]+".to_owned(),
        none if none.is_empty() => return Match::of(format!("(no register holds `{}`)", used.ty)),
        regex => regex,
    };
    let (open, close) = (escaped(&tools.syntax.brackets.0), escaped(&tools.syntax.brackets.1));
    Match::default().regex(match elements(&used.ty).1 {
        None => one,
        Some(1) => format!("{open}{one}{close}"),
        Some(count) => format!("{open}({one}, ){{{}}}{one}{close}", count - 1),
    })
}

/// The whole line of an instruction. `register` matches each operand that is in registers.
pub fn line(
    subject: &Subject,
    instruction: &Instruction,
    setting: &[i64],
    mut register: impl FnMut(&Use) -> Match,
) -> Match {
    let syntax = &subject.target.toolchain.syntax;
    let mut line = Match::of(&instruction.mnemonic);
    for (index, pieces) in instruction.operands.iter().enumerate() {
        line = match (index, syntax.wraps) {
            (0, false) => line.text(" "),
            (_, false) => line.text(", "),
            (0, true) => line.regex("[[:space:]]+"),
            (_, true) => line.text(",").regex("[[:space:]]*"),
        };
        for piece in pieces {
            line = match piece {
                Piece::Text(text) => line.text(text),
                Piece::Operand(used) if let Some(param) = subject.constant(used) => {
                    line.text(setting[param])
                }
                Piece::Operand(used) => line.then(register(used)),
            };
        }
    }
    line.text(ending(subject, instruction)).regex("$")
}

/// What follows the operands.
pub fn ending(subject: &Subject, instruction: &Instruction) -> String {
    let modifiers = instruction.modifiers.iter().filter(|own| !own.is_empty());
    modifiers.map(|own| format!(" {own}")).join("") + &subject.target.toolchain.syntax.end
}

/// An instruction in which each operand has registers of its own, if the target names some for each.
pub fn text(subject: &Subject, instruction: &Instruction, setting: &[i64]) -> Option<String> {
    let tools = &subject.target.toolchain;
    let (mut free, mut names) = (0_usize, HashMap::new());
    // In the order of the op's own parameters, so that the text shows their order in the instruction.
    let uses = register_uses(subject, instruction).into_iter().unique_by(|used| used.slot);
    for used in uses.sorted_by_key(|used| used.slot) {
        let (home, length) = (*homes(tools, used).first()?, elements(&used.ty).1);
        let mut take = |_| {
            // Some chips want a run of registers to be aligned.
            let first = free.next_multiple_of(home.count.next_power_of_two().min(4));
            free = first + home.count;
            home.text(first)
        };
        let (name, (open, close)) =
            ((0..length.unwrap_or(1)).map(&mut take).join(", "), &tools.syntax.brackets);
        names.insert(
            used.slot,
            if length.is_some() { format!("{open}{name}{close}") } else { name },
        );
    }
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Operand(used) => subject
            .constant(used)
            .map_or_else(|| names[&used.slot].clone(), |param| setting[param].to_string()),
    };
    let operands =
        instruction.operands.iter().map(|pieces| pieces.iter().map(piece).join("")).join(", ");
    Some(
        format!("{} {operands}", instruction.mnemonic).trim_end().to_owned()
            + &ending(subject, instruction),
    )
}
