//! Bounds far above real use, past which a spec is refused rather than left to hang or to exhaust
//! memory. docs/language.md lists them.

/// Bytes in one spec file.
pub const FILE_BYTES: u64 = 4 << 20;
/// Brackets open at once.
pub const NESTING: usize = 64;
/// Operands and operators in one expression without brackets.
pub const OPERATORS: usize = 256;
/// Expressions being evaluated at once, through calls.
pub const DEPTH: usize = 2_000;
/// Elements of a list, places of a layout, and elements of a matrix.
pub const ELEMENTS: usize = 1 << 16;
/// Bytes of one text.
pub const TEXT_BYTES: usize = 1 << 16;
/// Members of one family.
pub const MEMBERS: usize = 10_000;
/// Bodies of one op that its immediates choose between.
pub const VARIANTS: usize = 4_096;
/// Evaluation steps for one item, or for one op on one target.
pub const STEPS: u64 = 20_000_000;
/// Bytes of stack for the thread that parses and checks.
pub const STACK_BYTES: usize = 256 << 20;
/// Lanes of a wave.
pub const LANES: usize = 1_024;
/// Elements that one lane holds of one operand.
pub const SLOTS: usize = 4_096;
/// Bytes in one line of a vector file.
pub const LINE_BYTES: u64 = 16 << 20;
