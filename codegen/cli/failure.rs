//! How a command ends when it does not succeed.

use anstream::eprintln;
use clap::builder::styling::AnsiColor;
use lanespec::load::LoadError;
use lanespec::output::OutputError;
use std::io::{self, ErrorKind};
use std::process::ExitCode;

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// Wrong use. Exits with 2.
    Usage(String),
    /// A check or comparison failed, or the work could not be done. Exits with 1.
    Failed(String),
    /// Whoever read standard output has seen enough.
    PipeClosed,
}

impl Failure {
    pub fn report(self) -> ExitCode {
        if let Self::Usage(message) | Self::Failed(message) = &self {
            let red = AnsiColor::BrightRed.on_default().bold();
            eprintln!("{red}error{red:#}: {message}");
        }
        ExitCode::from(match self {
            Self::PipeClosed => 0,
            Self::Failed(_) => 1,
            Self::Usage(_) => 2,
        })
    }
}

/// For writing to standard output. An error about a file should name it instead.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::BrokenPipe => Self::PipeClosed,
            _ => Self::Failed(format!("cannot write the output: {error}")),
        }
    }
}

impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::Unreadable { .. } | LoadError::Empty(_) => Self::Usage(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<OutputError> for Failure {
    fn from(error: OutputError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<lanespec::llvm::Error> for Failure {
    fn from(error: lanespec::llvm::Error) -> Self {
        match error {
            lanespec::llvm::Error::NotFound(Some(_)) => Self::Usage(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

/// `1 op`, `2 ops`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
