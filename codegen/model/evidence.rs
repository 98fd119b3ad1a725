//! What a fact rests on.

use std::fmt;

/// How well a fact is known, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Level {
    /// A signature only.
    None,
    /// A stated guess.
    Assumed,
    /// Follows the vendor's text.
    Manual,
    /// Matches a published model.
    Model,
    /// Matches measured vectors.
    Hardware,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::None => "none",
            Self::Assumed => "assumed",
            Self::Manual => "manual",
            Self::Model => "model",
            Self::Hardware => "hardware",
        })
    }
}

/// One stated source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Evidence {
    pub level: Level,
    pub source: String,
}

/// Every source that something rests on, the weakest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rating(Vec<Evidence>);

impl Rating {
    pub fn new(mut sources: Vec<Evidence>) -> Self {
        sources.sort();
        sources.dedup();
        Self(sources)
    }

    /// The weakest level among the sources.
    pub fn level(&self) -> Level {
        self.0.first().map_or(Level::None, |weakest| weakest.level)
    }

    pub fn sources(&self) -> &[Evidence] {
        &self.0
    }
}
