//! Write a GPU intrinsic once; get a bit-exact emulator, LLVM tests and headers.
//!
//! The stages run one way: [`source`], [`syntax`], [`check`], [`model`], and from the model
//! [`eval`] or [`emit`].

pub mod check;
pub mod describe;
pub mod diagnostic;
pub mod emit;
pub mod eval;
pub mod limits;
pub mod llvm;
pub mod load;
pub mod lookup;
pub mod model;
#[path = "../runtime/number/mod.rs"]
pub mod number;
pub mod output;
pub mod picture;
pub mod places;
pub mod source;
pub mod syntax;
pub mod vectors;
