//! `lanespec audit`

use crate::failure::counted;
use crate::{Failure, Outcome, Spec};
use indicatif::ProgressBar;
use itertools::Itertools;
use lanespec::llvm::Llvm;
use lanespec::llvm::audit::audit;
use lanespec::model::Target;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

/// Look for faults of LLVM: crashes, silent truncation and assembly that does not reassemble
#[derive(clap::Args)]
pub struct Args {
    /// An install prefix or a build directory [default: $LANESPEC_LLVM, else the best installed]
    #[arg(long, value_name = "DIR")]
    llvm: Option<PathBuf>,
    /// Try only this chip; repeatable [default: every chip of the spec]
    #[arg(long, value_name = "CPU", value_delimiter = ',')]
    target: Vec<String>,
    /// Print one line for each fault, without its reproducer
    #[arg(long)]
    brief: bool,
}

impl Args {
    pub fn run(self, spec: &Spec) -> Outcome {
        let (catalogue, llvm) = (spec.catalogue()?, Llvm::find(self.llvm.as_deref())?);
        let named: Vec<_> =
            self.target.iter().map(|own| crate::spec::target(&catalogue, own)).try_collect()?;
        let wanted =
            |target: &Target| named.is_empty() || named.iter().any(|own| own.name == target.name);
        let bar = ProgressBar::new(0);
        let progress = |planned: usize, done: usize| {
            bar.inc_length(planned as u64);
            bar.inc(done as u64);
        };
        let findings = audit(&llvm, &catalogue, &wanted, &progress)?;
        bar.finish_and_clear();
        let mut out = BufWriter::new(std::io::stdout().lock());
        for finding in &findings {
            match self.brief {
                true => writeln!(out, "{finding}")?,
                false => writeln!(out, "# {finding}\n{}", finding.reproducer)?,
            }
        }
        out.flush()?;
        let tried = format!(
            "{} in {} under {llvm}",
            counted(findings.len(), "fault"),
            counted(bar.position() as usize, "call")
        );
        let kinds = findings.iter().map(|own| own.kind).dedup_with_count();
        match kinds.map(|(count, kind)| format!("{count} {kind}")).join(", ") {
            none if none.is_empty() => anstream::eprintln!("{tried}"),
            kinds => return Err(Failure::Failed(format!("{tried}: {kinds}"))),
        }
        Ok(())
    }
}
