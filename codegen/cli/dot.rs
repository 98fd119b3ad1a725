//! `lanespec dot`

use crate::op::{Immediates, OpName, Picked};
use crate::stream::Stream;
use crate::{Failure, Outcome, Spec};
use itertools::Itertools;
use lanespec::vectors::{self, Dot, Line};
use std::io::{BufWriter, Write};

/// Compute one dot product for each input line, as an op does
///
/// A line is `a0 a1 ... | b0 b1 ... | c`. A short row is padded with +0.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    op: OpName,
    /// The chip; with --explain, repeat it to compare several
    #[arg(long, value_name = "CPU", required = true, value_delimiter = ',')]
    target: Vec<String>,
    #[command(flatten)]
    immediates: Immediates,
    #[command(flatten)]
    stream: Stream,
    /// Show each step: the blocks, the alignment, the bits lost and the rounding
    #[arg(long, conflicts_with = "expect")]
    explain: bool,
}

impl Args {
    pub fn run(self, spec: &Spec) -> Outcome {
        if self.target.len() > 1 && !self.explain {
            return Err(Failure::Usage("several targets need --explain".to_owned()));
        }
        let picked: Vec<Picked> =
            self.target.iter().map(|own| self.op.on(spec, own)).try_collect()?;
        let mut dots = Vec::new();
        for picked in &picked {
            picked.require_meaning()?;
            let dot = Dot::new(&picked.instance, &picked.setting(&self.immediates)?);
            dots.push((picked.target.name.as_str(), dot.map_err(|cause| picked.refusal(cause))?));
        }
        if !self.explain {
            return self.stream.answer(&dots[0].1);
        }
        let explain = |line: &Line| {
            // A line from a vector file can be explained as it stands.
            let fields =
                line.fields(&["a", "b", "c", "d"]).or_else(|_| line.fields(&["a", "b", "c"]))?;
            vectors::explain(&dots, &fields, self.stream.notation())
        };
        let mut out = BufWriter::new(std::io::stdout().lock());
        vectors::map_lines(self.stream.open()?, &mut out, explain, |out, text| {
            writeln!(out, "{text}")
        })
        .map_err(|error| self.stream.failure(error))
    }
}
