//! How Clang, LLVM IR and the assembler spell an op.

use super::{Layout, ScalarType, Setting, Type};
use itertools::Itertools;
use std::ops::Range;
use std::sync::Arc;

/// An op need not have all three names.
#[derive(Debug, Default)]
pub struct Spelling {
    /// The features that Clang asks of the target.
    pub gate: Vec<String>,
    pub builtin: Option<Builtin>,
    /// Plain IR that should select the instructions.
    pub pattern: Option<Pattern>,
    /// Settings of the immediates, the lowest first. They cover every name that the op has.
    pub cases: Vec<Case>,
    pub harness: Option<Harness>,
    /// The first LLVM that spells it this way, where an older one differs.
    pub since: Option<u32>,
    /// Who refuses an immediate that is out of range.
    pub range_checks: Vec<RangeCheck>,
    /// What a function that uses it must say of itself, as keys and values.
    pub attributes: Vec<(String, String)>,
}

/// A `probe` clause: assembly that runs an op whose instruction alone would not.
#[derive(Debug)]
pub struct Harness {
    pub lanes: usize,
    pub placements: Vec<Placement>,
    /// Line by line.
    pub code: Vec<Vec<Piece>>,
}

/// Where a probe puts a plain matrix: in registers, or in shared memory if the layout has one lane.
#[derive(Debug)]
pub struct Placement {
    pub slot: Slot,
    pub carrier: Type,
    pub layout: Arc<Layout>,
}

/// A `checked` clause for one immediate.
#[derive(Debug)]
pub struct RangeCheck {
    pub param: usize,
    pub layer: Layer,
    /// For the assembler: the instructions with the first value past the range.
    pub beyond: Vec<Instruction>,
}

/// A part of LLVM that may refuse an immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// Clang's semantic analysis.
    Clang,
    /// Clang's code generation, which finds no intrinsic for the value.
    Lowering,
    Verifier,
    Assembler,
}

/// Something that LLVM gets wrong.
#[derive(Clone, Debug, PartialEq)]
pub struct KnownFault {
    pub step: Step,
    pub reason: String,
    /// The major versions that have it.
    pub versions: Range<u32>,
    /// If set, it strikes only where the intrinsic takes or returns this type.
    pub with: Option<ScalarType>,
}

/// What a fault breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Step {
    /// Lowering the builtin.
    Clang,
    /// Selecting the instruction, with any selector.
    Llc,
    GlobalIsel,
    /// The round trip through the assembler.
    Assembler,
    /// Refusing an immediate that is not constant, in IR.
    Verifier,
    /// Refusing an immediate that is not constant, in Clang.
    Constant,
    /// Refusing an immediate that is out of range, in Clang.
    Range,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Builtin {
    pub name: String,
    /// The parameters in their own order. The result is among them if it goes through a pointer.
    pub arguments: Vec<Use>,
    /// Types that Clang declares under another C name here, with that name.
    pub c_types: Vec<(ScalarType, String)>,
    /// What `out as T` says that it returns, where that is not the result's carrier.
    pub returns: Option<Type>,
}

/// The intrinsic and the instructions under one setting of the immediates.
#[derive(Debug, PartialEq)]
pub struct Case {
    pub setting: Setting,
    pub intrinsic: Option<Intrinsic>,
    pub instructions: Vec<Instruction>,
    /// The op's own. Its target may add more.
    pub faults: Vec<KnownFault>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Intrinsic {
    /// Without the suffixes of an overloaded intrinsic.
    pub name: String,
    /// The operands whose types make those suffixes.
    pub overloads: Vec<Use>,
    pub arguments: Vec<Passed>,
    /// What each `out as T` says that it returns, where that is not the result's carrier.
    pub returns: Vec<Type>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Passed {
    Operand(Use),
    Constant(ScalarType, i64),
    /// LLVM's `poison`, for an operand whose value does not matter.
    Poison(ScalarType),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    pub mnemonic: String,
    /// Empty for an instruction that a pattern selects.
    pub operands: Vec<Vec<Piece>>,
    pub modifiers: Vec<String>,
}

/// A part of one operand of an instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Text(String),
    Operand(Use),
}

/// An operand, as one spelling takes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub slot: Slot,
    /// The operand's carrier, unless the spelling says `as`.
    pub ty: Type,
    /// Set if the builtin takes a pointer to the operand, whose elements then have this type.
    pub reference: Option<ScalarType>,
    /// The register classes that it may be in. None means the architecture's usual one.
    pub classes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Slot {
    Result,
    Param(usize),
}

/// Straight-line IR over the parameters. Every value has the result's type.
#[derive(Debug, Default)]
pub struct Pattern {
    /// The last is the result.
    pub steps: Vec<IrStep>,
}

/// Operands are positions in [`Pattern::steps`].
#[derive(Clone, Debug, PartialEq)]
pub enum IrStep {
    Param(usize),
    /// An instruction such as `mul`.
    Binary(&'static str, usize, usize),
    /// The same value, but what follows is in a new basic block.
    Branch(usize),
}

impl Layer {
    pub const NAMES: [(&str, Self); 4] = [
        ("clang", Self::Clang),
        ("lowering", Self::Lowering),
        ("verifier", Self::Verifier),
        ("assembler", Self::Assembler),
    ];
}

impl Step {
    pub const NAMES: [(&str, Self); 7] = [
        ("clang", Self::Clang),
        ("llc", Self::Llc),
        ("global_isel", Self::GlobalIsel),
        ("assembler", Self::Assembler),
        ("verifier", Self::Verifier),
        ("constant", Self::Constant),
        ("range", Self::Range),
    ];
}

impl Spelling {
    pub fn intrinsics(&self) -> Vec<&str> {
        let names =
            self.cases.iter().filter_map(|case| Some(case.intrinsic.as_ref()?.name.as_str()));
        names.unique().collect()
    }

    pub fn mnemonics(&self) -> Vec<&str> {
        let instructions = self.cases.iter().flat_map(|case| &case.instructions);
        instructions.map(|instruction| instruction.mnemonic.as_str()).unique().collect()
    }

    /// The names by which the op can be asked for. What a pattern selects does not name it.
    pub fn names(&self) -> Vec<&str> {
        let mnemonics = if self.pattern.is_none() { self.mnemonics() } else { Vec::new() };
        let builtin = self.builtin.iter().map(|builtin| builtin.name.as_str());
        builtin.chain(self.intrinsics()).chain(mnemonics).collect()
    }
}
