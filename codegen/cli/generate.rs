//! `lanespec gen`

use crate::failure::counted;
use crate::{Failure, Outcome, Spec};
use anstream::eprintln;
use clap::builder::PossibleValuesParser;
use lanespec::emit::{EMITTERS, Emitter};
use lanespec::output::{Changes, Output, Stale};
use std::io::Write;
use std::path::PathBuf;

/// Write the emulator crate, the lit suite, the headers and the op reference
#[derive(clap::Args)]
pub struct Args {
    /// The folder to write to
    #[arg(long, value_name = "DIR", default_value = "generated")]
    out: PathBuf,
    /// Write nothing, and fail if the folder is not up to date
    #[arg(long)]
    check: bool,
    /// Write only this output; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(EMITTERS.iter().map(|own| own.name)))]
    emit: Vec<String>,
}

impl Args {
    pub fn run(self, spec: &Spec) -> Outcome {
        let is_wanted = |emitter: &&Emitter| match self.emit.as_slice() {
            [] => emitter.by_default,
            names => names.iter().any(|name| name == emitter.name),
        };
        let emitters: Vec<&Emitter> = EMITTERS.iter().filter(is_wanted).collect();
        let stale = if spec.only.is_empty() { Stale::Remove } else { Stale::Keep };
        // Freeing its many small parts would only delay the exit.
        let catalogue = std::mem::ManuallyDrop::new(spec.catalogue()?);
        let output = Output::generate(&catalogue, &emitters, stale);
        if self.check {
            return self.report(&output.compare(&self.out)?);
        }
        let changes = output.write(&self.out)?;
        eprintln!(
            "generated {} in {}: {} written, {} unchanged, {} removed",
            counted(catalogue.ops.len(), "op"),
            self.out.display(),
            counted(changes.missing.len() + changes.different.len(), "file"),
            changes.unchanged,
            changes.stale.len(),
        );
        Ok(())
    }

    fn report(&self, changes: &Changes) -> Outcome {
        let folder = self.out.display();
        if changes.is_empty() {
            eprintln!("{folder} is up to date: {}", counted(changes.unchanged, "file"));
            return Ok(());
        }
        let Changes { missing, different, stale, .. } = changes;
        let mut out = std::io::stdout().lock();
        for (state, paths) in [("missing", missing), ("different", different), ("stale", stale)] {
            // The verdict stands even if nobody reads the list to its end.
            let mut paths = paths.iter().map(|path| self.out.join(path));
            paths.try_for_each(|path| writeln!(out, "{state}: {}", path.display())).ok();
        }
        Err(Failure::Failed(format!("{folder} is out of date; run `lanespec gen`")))
    }
}
