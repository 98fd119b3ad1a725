//! Turns inline assembly into a thunk, statement by statement.

use super::Context;
use super::binding::Argument;
use super::library::Action;
use super::thunk::{Operand, Register, Thunk};
use crate::cc::ir::{Call, Type};
use crate::cc::vendor::Vendor;
use crate::model::ParamKind;
use itertools::Itertools;
use regex::Regex;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

static COMMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"//.*|(?s:/\*.*?\*/)").expect("a valid pattern"));
/// After any braces of scopes: a predicate and its negation, a mnemonic, and the operands.
static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)^[\s{}]*(?:@(!?)\s*(\S+)\s+)?([\w.:]*)\s*(.*?)\s*$").expect("a valid pattern")
});

struct Translator<'x, 't> {
    context: &'x Context<'x>,
    thunk: &'x mut Thunk<'t>,
    /// `$0` and the like, and the registers that the text declares.
    registers: FxHashMap<String, Register>,
    predicates: usize,
}

/// Returns the registers of the outputs. An error is a whole message.
pub fn translate(
    context: &Context,
    thunk: &mut Thunk,
    call: &Call,
    text: &str,
    constraints: &str,
) -> Result<Operand, String> {
    let mut translator =
        Translator { context, thunk, registers: FxHashMap::default(), predicates: 0 };
    let outputs = (translator.bind_operands(call, constraints))
        .map_err(|reason| format!("this inline assembly is not supported: {reason}"))?;
    let text = COMMENT.replace_all(text, " ");
    let statements = match context.vendor {
        Vendor::Nvidia => text.split(';').collect_vec(),
        Vendor::Amd => text.lines().filter_map(|line| line.split(';').next()).collect(),
    };
    for statement in statements {
        let Some(parts) = STATEMENT.captures(statement) else { continue };
        let part = |index| parts.get(index).map_or("", |part| part.as_str());
        if part(3).is_empty() && part(4).is_empty() {
            continue;
        }
        let name = if part(3).is_empty() { part(4) } else { part(3) };
        (translator.predicated(part(1) == "!", part(2), |translator| {
            translator.statement(part(3), part(4))
        }))
        .map_err(|reason| {
            super::unsupported(&format!("the instruction `{name}`"), context, &reason)
        })?;
    }
    Ok(outputs)
}

impl Translator<'_, '_> {
    fn bind_operands(&mut self, call: &Call, constraints: &str) -> Result<Operand, String> {
        let constraints = constraints
            .split(',')
            .filter(|each| !each.is_empty() && !each.starts_with('~'))
            .collect_vec();
        if let Some(indirect) = constraints.iter().find(|each| each.contains('*')) {
            return Err(format!("it has the memory operand `{indirect}`"));
        }
        let types = match &call.result {
            Type::Void => Vec::new(),
            Type::Struct { fields, .. } => fields.clone(),
            single => vec![single.clone()],
        };
        let outputs: Operand =
            types.iter().map(|ty| self.thunk.register(ty.stored_bytes().unwrap_or(0))).collect();
        let mut numbered = outputs.clone();
        for (index, argument) in call.arguments.iter().enumerate() {
            let input = self.thunk.parameter(&argument.ty, argument.integer())?;
            let tied = constraints
                .get(outputs.len() + index)
                .and_then(|each| outputs.get(each.parse::<usize>().ok()?));
            if let Some(output) = tied {
                self.thunk.scatter(&input.address, input.bytes, std::slice::from_ref(output));
            }
            numbered.push(tied.cloned().unwrap_or(input));
        }
        self.registers.extend(
            numbered
                .into_iter()
                .enumerate()
                .map(|(number, register)| (format!("${number}"), register)),
        );
        Ok(outputs)
    }

    fn predicated(
        &mut self,
        negated: bool,
        predicate: &str,
        body: impl FnOnce(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        if predicate.is_empty() {
            return body(self);
        }
        let predicate = self.atom(predicate)?;
        let holds = self.thunk.read(&[predicate], &Type::Scalar("i1".into(), 1));
        self.predicates += 1;
        let (run, skip) = (format!("run{}", self.predicates), format!("skip{}", self.predicates));
        let (if_true, if_false) = if negated { (&skip, &run) } else { (&run, &skip) };
        self.thunk.line(format!("br i1 {holds}, label %{if_true}, label %{if_false}\n{run}:"));
        body(self)?;
        self.thunk.line(format!("br label %{skip}\n{skip}:"));
        self.thunk.mark_conditional();
        Ok(())
    }

    /// An empty error says that nothing knows the mnemonic.
    fn statement(&mut self, mnemonic: &str, rest: &str) -> Result<(), String> {
        if let Some(ty) = mnemonic.strip_prefix(".reg") {
            return self.declare(format!("{ty} {rest}").trim_start_matches([' ', '.']));
        }
        let mut texts = split_operands(rest);
        let mut modifiers = "";
        if let (Vendor::Amd, Some(last)) = (self.context.vendor, texts.last_mut()) {
            (*last, modifiers) = last.split_once(char::is_whitespace).unwrap_or((last, ""));
        }
        if self.context.binding.has_instruction(mnemonic) {
            let operands: Vec<Operand> =
                texts.iter().map(|text| self.operand(text)).try_collect()?;
            let mut bound =
                self.context.binding.instruction(mnemonic, &operands, modifiers).ok_or("")??;
            let is_shared = mnemonic.split('.').any(|word| word.starts_with("shared"));
            for (param, argument) in bound.instance.params.iter().zip(&mut bound.arguments) {
                if let (true, ParamKind::Pointer(_), Argument::Registers(address)) =
                    (is_shared, &param.kind, argument)
                {
                    *address = self.thunk.shared_pointer(address)?;
                }
            }
            return self.thunk.call_op(&bound);
        }
        let results =
            |function: &crate::cc::ir::Function| usize::from(function.result != Type::Void);
        let entry = self.context.library.find(mnemonic, |function| {
            results(function) + function.parameters.len() == texts.len()
        });
        match entry {
            Some(entry) if entry.action == Action::Ignore => Ok(()),
            Some(entry) if entry.action == Action::Replace => {
                let mut operands: Vec<Operand> =
                    texts.iter().map(|text| self.operand(text)).try_collect()?;
                let result = operands.drain(..results(&entry.function)).flatten().collect_vec();
                for (parameter, operand) in entry.function.parameters.iter().zip(&mut operands) {
                    if parameter.name() == Some("%shared") {
                        *operand = self.thunk.shared_pointer(operand)?;
                    }
                }
                self.thunk.call_library(entry, &operands, &result)
            }
            _ => Err(String::new()),
        }
    }

    /// `declaration` is a type and names, as `b32 low, high`.
    fn declare(&mut self, declaration: &str) -> Result<(), String> {
        let (ty, names) =
            declaration.split_once(char::is_whitespace).ok_or("it declares no register")?;
        let bytes = match ty.get(1..) {
            _ if ty == "pred" => 1,
            Some("8") => 1,
            Some("16") => 2,
            Some("32" | "16x2") => 4,
            Some("64") => 8,
            _ => return Err(format!("it has a register of type `{ty}`")),
        };
        for name in names.split(',') {
            let register = self.thunk.register(bytes);
            self.registers.insert(name.trim().to_owned(), register);
        }
        Ok(())
    }

    fn operand(&mut self, text: &str) -> Result<Operand, String> {
        if let Some(list) = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')) {
            return list.split(',').map(|atom| self.atom(atom)).collect();
        }
        let Some(address) = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')) else {
            return Ok(vec![self.atom(text)?]);
        };
        let ty = Type::Scalar("i64".into(), 64);
        let mut sum = "0".to_owned();
        for (index, term) in address.split('+').enumerate() {
            let mut term = self.atom(term)?;
            // An offset given as a constant operand may be negative.
            if let Some(offset) = term.constant.filter(|_| index > 0) {
                term = self.thunk.holding(&ty, &offset.to_string())?;
            }
            let term = self.thunk.read(&[term], &ty);
            sum = self.thunk.value(format!("add i64 {sum}, {term}"));
        }
        Ok(vec![self.thunk.holding(&ty, &sum)?])
    }

    fn atom(&mut self, text: &str) -> Result<Register, String> {
        let text = text.trim();
        if let Some(register) = self.registers.get(text) {
            return Ok(register.clone());
        }
        if let Some(number) = literal(text) {
            let register =
                self.thunk.holding(&Type::Scalar("i64".into(), 64), &number.to_string())?;
            return Ok(Register { constant: Some(number), is_literal: true, ..register });
        }
        let special = self.context.library.find(text, |function| function.parameters.is_empty());
        let special =
            special.filter(|entry| entry.action == Action::Replace && text.starts_with('%'));
        let entry = special.ok_or(format!("it has the operand `{text}`"))?;
        let register = self.thunk.register(4);
        self.thunk.call_library(entry, &[], std::slice::from_ref(&register))?;
        Ok(register)
    }
}

/// An integer, or the bits of a PTX float such as `0f3F800000`.
pub fn literal(text: &str) -> Option<i64> {
    let lower = text.to_ascii_lowercase();
    let (sign, digits) = lower.strip_prefix('-').map_or((1, lower.as_str()), |digits| (-1, digits));
    let digits = digits.trim_end_matches('u');
    let magnitude = match digits.split_at_checked(2) {
        Some(("0x", bits)) => u64::from_str_radix(bits, 16),
        Some(("0f" | "0d", bits)) if sign > 0 => u64::from_str_radix(bits, 16),
        _ if digits == "0." || digits == "0.0" => return (sign > 0).then_some(0),
        _ if digits.starts_with('0') => u64::from_str_radix(digits, 8),
        _ => digits.parse(),
    };
    Some(magnitude.ok()?.cast_signed().wrapping_mul(sign))
}

fn split_operands(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c: char| {
        depth += i32::from("[{(".contains(c)) - i32::from("]})".contains(c));
        depth == 0 && c == ','
    };
    text.split(is_separator).map(str::trim).filter(|operand| !operand.is_empty()).collect()
}
