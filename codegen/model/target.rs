//! Chips.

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
}
