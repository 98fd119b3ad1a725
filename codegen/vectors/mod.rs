//! Test vectors: one call or one dot product a line, with `|` between its fields.
//!
//! Promise: a file of any length is answered in constant memory, and a line that cannot be
//! answered is named with the cause. docs/cli.md describes the notation.

mod answer;
mod call;
mod dot;
mod explain;
mod lines;
mod notation;
mod samples;

pub use answer::Answer;
pub use call::Calls;
pub(crate) use call::setting_of;
pub use dot::Dot;
pub use explain::explain;
pub use lines::{Line, LineError, Lines};
pub use notation::Notation;
pub use samples::Samples;

use rayon::prelude::*;
use std::io::{self, Read, Write};

/// What answers the lines of a file.
pub trait Subject: Sync {
    /// The names of a line's fields, the result left out.
    fn fields(&self) -> Vec<&str>;

    /// The result for one line, which has as many fields as [`Self::fields`] names.
    fn answer(&self, fields: &[&str], notation: Notation) -> Result<Answer<'_>, String>;
}

/// Why a file was not answered to its end.
#[derive(Debug, thiserror::Error)]
pub enum StreamError {
    #[error(transparent)]
    Input(#[from] LineError),
    #[error(transparent)]
    Output(#[from] io::Error),
}

/// How many lines gave the result that they expect, and how many did not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub passed: u64,
    pub failed: u64,
}

/// Writes the result of each line.
pub fn answer(
    subject: &dyn Subject,
    notation: Notation,
    input: impl Read,
    output: &mut impl Write,
) -> Result<(), StreamError> {
    let names = subject.fields();
    let result = |line: &Line| Ok(subject.answer(&line.fields(&names)?, notation)?.text(notation));
    map_lines(input, output, result, |output, text| writeln!(output, "{text}"))
}

/// Compares the result of each line with its last field, and writes the mismatches.
pub fn compare(
    subject: &dyn Subject,
    notation: Notation,
    input: impl Read,
    output: &mut impl Write,
) -> Result<Tally, StreamError> {
    let (names, mut tally) = ([subject.fields(), vec!["result"]].concat(), Tally::default());
    let mismatch = |line: &Line| {
        let fields = line.fields(&names)?;
        let (expected, given) = fields.split_last().expect("the result is a field");
        let answer = subject.answer(given, notation)?;
        let mismatch = answer.mismatch(expected, notation, line.any_nan)?;
        Ok(mismatch.map(|mismatch| format!("line {}: {mismatch}", line.number)))
    };
    map_lines(input, output, mismatch, |output, mismatch| {
        *if mismatch.is_some() { &mut tally.failed } else { &mut tally.passed } += 1;
        mismatch.map_or(Ok(()), |text| writeln!(output, "{text}"))
    })?;
    Ok(tally)
}

/// Works on the lines that have arrived on all cores, and reports on them in order. The output is
/// flushed before each wait, so another program can hold a dialogue over two pipes.
pub fn map_lines<T: Send, W: Write>(
    input: impl Read,
    output: &mut W,
    work: impl Sync + Fn(&Line) -> Result<T, String>,
    mut report: impl FnMut(&mut W, T) -> io::Result<()>,
) -> Result<(), StreamError> {
    let mut lines = Lines::new(input);
    while let Some(batch) = lines.arrived() {
        let one = |line: Result<Line, LineError>| {
            let line = line?;
            work(&line).map_err(|cause| line.error(cause))
        };
        for result in batch.into_par_iter().map(one).collect::<Vec<_>>() {
            report(output, result?)?;
        }
        output.flush()?;
    }
    Ok(())
}
