// Copied by `lanespec gen` from lanespec's runtime. Do not edit.

//! Exact numbers and float formats: the plain definition of every primitive of the language.

mod exact;
mod format;
pub mod window;

pub use exact::{Exact, Rounding};
pub use format::{Format, Specials};
