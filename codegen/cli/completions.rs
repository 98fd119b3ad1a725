//! `lanespec completions`

use crate::{Outcome, Program, Spec};
use clap::CommandFactory;
use std::io::Write;

/// Print a completion script for a shell
#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self, _: &Spec) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Program::command(), "lanespec", &mut script);
        Ok(std::io::stdout().write_all(&script)?)
    }
}
