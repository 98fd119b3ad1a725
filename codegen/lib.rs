//! Write a GPU intrinsic once; get a bit-exact emulator, LLVM tests and headers.
//!
//! The library's interface is [`build`], which makes an emulator in a build script. The hidden
//! modules are the inside of the `lanespec` program, and may change in any release.

pub mod build;

#[doc(hidden)]
pub mod cc;
#[doc(hidden)]
pub mod check;
#[doc(hidden)]
pub mod describe;
#[doc(hidden)]
pub mod diagnostic;
#[doc(hidden)]
pub mod editor;
#[doc(hidden)]
pub mod emit;
#[doc(hidden)]
pub mod eval;
#[doc(hidden)]
pub mod limits;
#[doc(hidden)]
pub mod llvm;
#[doc(hidden)]
pub mod load;
#[doc(hidden)]
pub mod lookup;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod mutate;
#[doc(hidden)]
#[path = "../runtime/number/mod.rs"]
pub mod number;
#[doc(hidden)]
pub mod output;
#[doc(hidden)]
pub mod picture;
#[doc(hidden)]
pub mod places;
#[doc(hidden)]
pub mod probe;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod syntax;
#[doc(hidden)]
pub mod vectors;

// Only generated crates compile the rest of the runtime. Naming it here lets rustfmt find it.
#[cfg(false)]
#[path = "../runtime/mod.rs"]
mod runtime;
