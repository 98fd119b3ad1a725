//! Finds the op of the spec that an intrinsic call or an assembly statement stands for.

use super::thunk::{Operand, Register};
use crate::model::{
    Case, Catalogue, Instance, Instruction, Intrinsic, Op, Passed, Piece, ScalarType, Slot, Type,
};
use itertools::Itertools;
use regex::Regex;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// A type as the name of an overloaded intrinsic ends in it.
static OVERLOAD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(p\d+|(v\d+)?(i|f|bf)\d+)$").expect("a valid pattern"));
/// The qualifiers of a mnemonic whose order has a meaning: layouts and types.
static POSITIONAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(row|col)|(?:[bsuf]|bf|tf|u?e)\d\w*)$").expect("a valid pattern")
});

/// An op with its arguments, in the order of its parameters.
pub struct Bound<'c> {
    pub name: &'c str,
    pub instance: &'c Instance,
    pub arguments: Vec<Argument>,
    pub result: Operand,
}

pub enum Argument {
    Immediate(i64),
    Registers(Operand),
}

#[derive(Clone, Copy)]
struct Candidate<'c> {
    op: &'c Op,
    instance: &'c Instance,
    case: &'c Case,
}

/// A candidate that fits a call, and the call's registers for each of its operands.
type Attempt<'c> = (Candidate<'c>, Vec<(Slot, Operand)>);

/// The ops of one chip, by their spellings.
#[derive(Default)]
pub struct Binding<'c> {
    wave_size: usize,
    intrinsics: FxHashMap<&'c str, Vec<(Candidate<'c>, &'c Intrinsic)>>,
    instructions: FxHashMap<String, Vec<(Candidate<'c>, &'c Instruction)>>,
}

/// `None` when the name is no op's. Otherwise the op, or why the call cannot be emulated.
pub type Found<'c> = Option<Result<Bound<'c>, String>>;

impl<'c> Binding<'c> {
    pub fn new(catalogue: &'c Catalogue, target: &str, wave_size: usize) -> Self {
        let mut binding = Binding { wave_size, ..Self::default() };
        for op in &catalogue.ops {
            let Some(instance) =
                op.on(target).filter(|instance| instance.spelling.pattern.is_none())
            else {
                continue;
            };
            for case in &instance.spelling.cases {
                let candidate = Candidate { op, instance, case };
                if let Some(intrinsic) = &case.intrinsic {
                    binding
                        .intrinsics
                        .entry(&intrinsic.name)
                        .or_default()
                        .push((candidate, intrinsic));
                }
                for instruction in &case.instructions {
                    binding
                        .instructions
                        .entry(canonical(&instruction.mnemonic))
                        .or_default()
                        .push((candidate, instruction));
                }
            }
        }
        binding
    }

    /// The candidates for an intrinsic's full name, which may end in the types of its operands.
    fn by_intrinsic(&self, name: &str) -> Vec<(Candidate<'c>, &'c Intrinsic)> {
        let stems = std::iter::successors(Some(name), |name| {
            name.rsplit_once('.')
                .filter(|(_, suffix)| OVERLOAD.is_match(suffix))
                .map(|(stem, _)| stem)
        });
        let with_suffixes = |(suffixes, stem)| {
            let candidates = self.intrinsics.get(stem).into_iter().flatten();
            candidates.filter(move |(_, intrinsic)| intrinsic.overloads.len() == suffixes)
        };
        stems.enumerate().flat_map(with_suffixes).copied().collect()
    }

    pub fn has_intrinsic(&self, name: &str) -> bool {
        !self.by_intrinsic(name).is_empty()
    }

    pub fn intrinsic(&self, name: &str, arguments: &[Register], result: &Register) -> Found<'c> {
        let attempts = self.by_intrinsic(name).into_iter().map(|(candidate, intrinsic)| {
            let mut rest = arguments.iter().cloned();
            let (mut given, result) = (Vec::new(), vec![result.clone()]);
            for passed in &intrinsic.arguments {
                match passed {
                    Passed::Constant(ty, value)
                        if rest.next()?.constant.map(|own| low_bits(own, ty))
                            == Some(low_bits(*value, ty)) => {}
                    Passed::Constant(..) => return None,
                    Passed::Poison(_) => drop(rest.next()?),
                    Passed::Operand(used) => {
                        let count = if let Type::Array(count, _) = used.ty { count } else { 1 };
                        let operand = rest.by_ref().take(count).collect_vec();
                        // The optimiser cuts a vector down to what the immediates let the op read.
                        let may_shrink = intrinsic.overloads.contains(used)
                            && matches!(used.ty, Type::Vector(..));
                        fits(&used.ty, &operand, may_shrink)
                            .then(|| given.push((used.slot, operand)))?;
                    }
                }
            }
            let result_fits = candidate
                .instance
                .result
                .as_ref()
                .is_none_or(|own| fits(&own.carrier, &result, false));
            given.push((Slot::Result, result));
            (result_fits && rest.next().is_none()).then_some((candidate, given))
        });
        self.choose(attempts.collect())
    }

    pub fn has_instruction(&self, mnemonic: &str) -> bool {
        self.instructions.contains_key(&canonical(mnemonic))
    }

    pub fn instruction(&self, mnemonic: &str, operands: &[Operand], modifiers: &str) -> Found<'c> {
        let attempts = self.instructions.get(&canonical(mnemonic))?.iter().map(|(candidate, instruction)| {
            let wanted = instruction.modifiers.iter().flat_map(|modifier| modifier.split_whitespace());
            let same_modifiers = wanted.sorted().eq(modifiers.split_whitespace().sorted());
            if !same_modifiers || operands.len() != instruction.operands.len() {
                return None;
            }
            let mut given = Vec::new();
            for (pieces, operand) in instruction.operands.iter().zip(operands) {
                let uses = pieces.iter().filter_map(|piece| if let Piece::Operand(used) = piece { Some(used) } else { None });
                let is_punctuation = |piece: &Piece| !matches!(piece, Piece::Text(text) if text.contains(char::is_alphanumeric));
                let parts = match uses.collect_vec()[..] {
                    [] if numbers(pieces).into_iter().eq(operand.iter().map(|register| register.constant)) => Vec::new(),
                    _ if !pieces.iter().all(is_punctuation) => return None,
                    [used] => vec![(used, &operand[..])],
                    ref several if several.len() == operand.len() => several.iter().copied().zip(operand.chunks(1)).collect(),
                    _ => return None,
                };
                for (used, part) in parts {
                    fits(&used.ty, part, false).then(|| given.push((used.slot, part.to_vec())))?;
                }
            }
            // An input that the text leaves out is tied to the result.
            let params = candidate.instance.params.iter().enumerate();
            let absent = params.filter(|(index, param)| param.register().is_some() && !given.iter().any(|(slot, _)| *slot == Slot::Param(*index)));
            if let Some((tied, _)) = absent.at_most_one().ok()? {
                let (_, result) = given.iter().find(|(slot, _)| *slot == Slot::Result)?;
                given.push((Slot::Param(tied), result.clone()));
            }
            Some((*candidate, given))
        });
        self.choose(attempts.collect())
    }

    fn choose(&self, attempts: Vec<Option<Attempt<'c>>>) -> Found<'c> {
        if attempts.is_empty() {
            return None;
        }
        let other_wave = |candidate: &Candidate| {
            candidate.instance.is_wave_op() && candidate.instance.lanes != self.wave_size
        };
        Some(
            match attempts.into_iter().flatten().min_by_key(|(candidate, _)| other_wave(candidate))
            {
                None => {
                    Err("the spec has no form of it with these operands and modifiers".to_owned())
                }
                Some((candidate, _)) if other_wave(&candidate) => {
                    Err(format!("it needs a wave of {} lanes", candidate.instance.lanes))
                }
                Some((candidate, _)) if candidate.instance.semantics.is_none() => {
                    Err("the spec gives only its signature".to_owned())
                }
                Some((candidate, given)) => candidate.bind(&given),
            },
        )
    }
}

impl<'c> Candidate<'c> {
    fn bind(&self, given: &[(Slot, Operand)]) -> Result<Bound<'c>, String> {
        let find = |wanted| {
            given.iter().find(|(slot, _)| *slot == wanted).map(|(_, operand)| operand.clone())
        };
        let arguments = self.instance.params.iter().enumerate().map(|(index, param)| {
            let name = &param.name;
            match (param.immediate(), find(Slot::Param(index))) {
                (Some(_), None) => Ok(Argument::Immediate(self.case.setting[index])),
                (Some(immediate), Some(operand)) => {
                    match operand.first().and_then(|register| register.constant) {
                        Some(value) => Ok(Argument::Immediate(value)),
                        None if immediate.in_register => Ok(Argument::Registers(operand)),
                        None => Err(format!("its operand `{name}` must be a constant")),
                    }
                }
                (None, operand) => operand
                    .map(Argument::Registers)
                    .ok_or(format!("this form lacks the operand `{name}`")),
            }
        });
        let result = find(Slot::Result).unwrap_or_default();
        Ok(Bound {
            name: &self.op.name,
            instance: self.instance,
            arguments: arguments.try_collect()?,
            result,
        })
    }
}

/// Whether the registers have the size of `ty`.
fn fits(ty: &Type, operand: &[Register], may_shrink: bool) -> bool {
    let (wanted, share) = (ty.bytes(), ty.bytes() / operand.len().max(1));
    // A wide operand would repeat a literal, which leaves only zero as it is.
    let literal_bytes =
        |register: &Register| if share <= 4 || register.constant == Some(0) { share } else { 0 };
    let bytes: usize = operand
        .iter()
        .map(|register| if register.is_literal { literal_bytes(register) } else { register.bytes })
        .sum();
    let in_one_word = (wanted..=4).contains(&bytes);
    bytes == wanted
        || in_one_word
        || bytes < wanted && (may_shrink || matches!(ty, Type::Pointer(_)))
}

fn low_bits(value: i64, ty: &ScalarType) -> i64 {
    value << (64 - ty.bits().clamp(1, 64))
}

/// The numbers in an operand that is all text, such as `{0, 1}`.
fn numbers(pieces: &[Piece]) -> Vec<Option<i64>> {
    let text = pieces
        .iter()
        .filter_map(|piece| if let Piece::Text(text) = piece { Some(text) } else { None })
        .join("");
    let words =
        text.split(|c: char| !c.is_alphanumeric() && c != '-').filter(|word| !word.is_empty());
    // A word that is no number must match nothing, not even a register.
    words.map(|word| super::assembly::literal(word).or(Some(i64::MIN))).collect()
}

/// One spelling for all that an assembler takes alike: PTX lets most qualifiers come in any order.
/// The state space and the encoding do not change what an op computes.
fn canonical(mnemonic: &str) -> String {
    let mnemonic = mnemonic.trim_end_matches("_e32").trim_end_matches("_e64");
    let words =
        mnemonic.split('.').filter(|word| !matches!(*word, "shared" | "shared::cta" | "global"));
    let class = |word: &&str| match POSITIONAL.captures(word) {
        Some(found) => (1 + usize::from(found.get(1).is_some()), String::new()),
        None => (0, (*word).to_owned()),
    };
    words.sorted_by_cached_key(class).join(".")
}
