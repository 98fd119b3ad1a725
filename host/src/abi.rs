//! The tables that the compiler writes into each object. `codegen/cc/retarget/tables.rs` is the other side.

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::AtomicPtr;

/// The bytes of shared memory that a block can address.
pub const SHARED_BYTES: usize = 512 << 10;
/// The bytes in which the lanes of a wave lay out an op's operands and find its result.
pub const STAGING_BYTES: usize = 64 << 10;

/// A constant C string.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text(*const c_char);

impl Text {
    pub fn get(self) -> &'static str {
        // SAFETY: the compiler emits only constant, terminated strings.
        unsafe { CStr::from_ptr(self.0) }.to_str().unwrap_or("?")
    }
}

/// A constant array.
#[repr(C)]
pub struct List<T> {
    first: *const T,
    len: usize,
}

impl<T> std::ops::Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the compiler points at `len` constant items, and never at null.
        unsafe { std::slice::from_raw_parts(self.first, self.len) }
    }
}

// SAFETY: both point at constants.
unsafe impl Sync for Text {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for List<T> {}

/// The device side of one source file.
#[repr(C)]
pub struct Module {
    /// What the host side of the same file holds in place of a GPU binary.
    pub id: Text,
    pub target: Text,
    pub wave_size: usize,
    /// The calling thread's shared memory.
    pub shared_memory: extern "C" fn() -> *mut u8,
    pub kernels: List<Kernel>,
    pub variables: List<Variable>,
}

#[repr(C)]
pub struct Kernel {
    pub symbol: Text,
    pub name: Text,
    pub entry: unsafe extern "C" fn(arguments: *const *const c_void),
    pub shared: List<SharedVariable>,
    /// Where dynamic shared memory starts, past all of `shared`.
    pub dynamic_offset: usize,
}

#[repr(C)]
pub struct SharedVariable {
    pub offset: usize,
    pub bytes: usize,
}

/// A `__device__` or `__constant__` variable.
#[repr(C)]
pub struct Variable {
    pub symbol: Text,
    pub address: usize,
    pub bytes: usize,
}

/// A place in a function where a lane can wait.
#[repr(C)]
pub struct Site {
    /// As `file:line`.
    pub place: Text,
    /// Rises along every path through the function that takes no back edge.
    pub order: u64,
    /// The loops around the site, outermost first.
    pub loops: List<Loop>,
}

#[repr(C)]
pub struct Loop {
    /// The order of the loop's header.
    pub order: u64,
    /// Which of the function's counters holds the current iteration.
    pub counter: usize,
}

/// One call of an emulated op. Its result goes to the start of the staging bytes.
#[repr(C)]
pub struct Call {
    /// The emulator's op, once it has been looked up.
    pub op: AtomicPtr<c_void>,
    pub name: Text,
    /// For each lane.
    pub result_bytes: usize,
    pub operands: List<Operand>,
}

#[repr(C)]
pub struct Operand {
    pub kind: OperandKind,
    /// Where the lanes staged it, lane 0 first; or an immediate's value.
    pub value: i64,
    /// For each lane.
    pub bytes: usize,
}

#[repr(u64)]
#[derive(Clone, Copy, PartialEq)]
#[expect(dead_code, reason = "only compiled kernels make these")]
pub enum OperandKind {
    Register,
    Immediate,
    /// One pointer for the whole wave.
    Source,
    Destination,
    SourceInEachLane,
    /// A register that the op takes once, so that all lanes must agree on it.
    Uniform,
    /// An immediate that comes in a register.
    UniformImmediate,
}
