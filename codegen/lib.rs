//! Write a GPU intrinsic once; get a bit-exact emulator, LLVM tests and headers.
//!
//! The stages run one way: [`source`], [`syntax`], [`check`], [`model`], and from the model
//! [`eval`] or [`emit`].

pub mod build;
pub mod cc;
pub mod check;
pub mod describe;
pub mod diagnostic;
pub mod editor;
pub mod emit;
pub mod eval;
pub mod limits;
pub mod llvm;
pub mod load;
pub mod lookup;
pub mod model;
pub mod mutate;
#[path = "../runtime/number/mod.rs"]
pub mod number;
pub mod output;
pub mod picture;
pub mod places;
// Only generated crates compile the rest of the runtime. Naming it here lets rustfmt find it.
pub mod probe;
#[cfg(false)]
#[path = "../runtime/mod.rs"]
mod runtime;
pub mod source;
pub mod syntax;
pub mod vectors;
