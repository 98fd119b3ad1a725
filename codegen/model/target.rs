//! Chips, and how LLVM's tools treat them.

use super::{KnownFault, ScalarType};

/// A `target`, with all that it inherits.
#[derive(Debug)]
pub struct Target {
    pub name: String,
    pub doc: String,
    /// The name of the `arch` at the root of its ancestry.
    pub arch: String,
    pub triple: String,
    /// The size of a wave, unless an op says otherwise.
    pub lanes: usize,
    /// The features that Clang gives it.
    pub features: Vec<String>,
    pub toolchain: Toolchain,
}

/// What it takes to compile for a chip and to read the result.
#[derive(Debug, Default)]
pub struct Toolchain {
    /// LLVM's name for the back end, which also names upstream's test folders.
    pub backend: Option<String>,
    pub languages: Vec<Language>,
    /// The calling convention of a kernel.
    pub kernel: Option<String>,
    /// The intrinsic that numbers the lanes.
    pub lane_id: Option<String>,
    /// The address space of a kernel's buffers.
    pub global_space: u32,
    /// The address space of `alloca`.
    pub stack_space: u32,
    /// The features that a command line turns on. Any other must come with the chip.
    pub options: Vec<String>,
    /// The options without which the back end refuses this chip.
    pub enabled: Vec<String>,
    /// A processor that passes no op's gate.
    pub oldest: Option<String>,
    /// The features that even that processor has.
    pub oldest_features: Vec<String>,
    pub has_global_isel: bool,
    pub has_assembler: bool,
    pub syntax: AssemblySyntax,
    /// An operand is in the first of these that fits it.
    pub registers: Vec<Registers>,
    /// Faults with a cause that is general.
    pub faults: Vec<KnownFault>,
    pub tables: Tables,
    /// The macro that Clang defines when it compiles for this chip.
    pub chip_macro: Option<String>,
}

/// The files of llvm-project that declare an architecture's ops.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tables {
    /// In clang/include/clang/Basic. It ends in `.def` or `.td`.
    pub builtins: String,
    /// In llvm/include/llvm/IR.
    pub intrinsics: String,
    /// How the features start that are versions, of which a later one stands for an earlier.
    pub versions: Vec<String>,
}

/// A language in which Clang offers builtins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Language {
    C,
    Cuda,
    Hip,
    OpenCl,
}

#[derive(Debug, Default, PartialEq)]
pub struct AssemblySyntax {
    /// What starts a comment.
    pub comment: String,
    /// What stands before and after the registers of an array.
    pub brackets: (String, String),
    /// What ends an instruction.
    pub end: String,
    /// Whether an instruction may go on over several lines.
    pub wraps: bool,
}

/// One kind of register. In its spellings, `#` stands for a number.
#[derive(Debug, PartialEq)]
pub struct Registers {
    /// What `register(x, classes)` calls it, and its constraint in inline assembly.
    pub class: String,
    pub bits: usize,
    /// The only type that it holds, if it is particular.
    pub holds: Option<ScalarType>,
    /// The ways in which one may be printed. The assembler is given the first.
    pub one: Vec<String>,
    /// How a run of them is printed, by its first and last.
    pub many: Option<String>,
}

impl Target {
    /// Whether the arch's oldest processor fails this gate.
    pub fn oldest_fails(&self, gate: &[String]) -> bool {
        let Toolchain { oldest, oldest_features, .. } = &self.toolchain;
        oldest.is_some() && gate.iter().any(|feature| !oldest_features.contains(feature))
    }

    /// The features that a command line must turn on for an op with this gate.
    pub fn options_for(&self, gate: &[String]) -> Vec<String> {
        gate.iter().filter(|feature| self.toolchain.options.contains(feature)).cloned().collect()
    }

    /// The same for the back end, which may ask more of the chip than Clang does of the op.
    pub fn backend_options_for(&self, gate: &[String]) -> Vec<String> {
        let mut options = self.options_for(gate);
        options.retain(|option| !self.toolchain.enabled.contains(option));
        [self.toolchain.enabled.clone(), options].concat()
    }
}

impl Tables {
    /// The start and the rest of a feature that is a version.
    pub fn version<'a>(&self, feature: &'a str) -> Option<(&'a str, &'a str)> {
        let start = self.versions.iter().find(|start| feature.starts_with(*start))?;
        Some(feature.split_at(start.len()))
    }
}

impl Language {
    pub const NAMES: [(&str, Self); 4] =
        [("c", Self::C), ("cuda", Self::Cuda), ("hip", Self::Hip), ("opencl", Self::OpenCl)];
}
