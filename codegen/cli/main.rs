//! The `lanespec` program.

use lanespec::check::{Selection, check};
use lanespec::source::{SourceFile, Sources};
use std::process::ExitCode;

fn main() -> ExitCode {
    let entries = walkdir::WalkDir::new("spec").sort_by_file_name().into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file()).map(|entry| {
        let path = entry.path().to_string_lossy();
        SourceFile::new(
            &*path,
            &path[5..],
            std::fs::read_to_string(entry.path()).unwrap_or_default(),
        )
    });
    let sources = Sources::new(files.collect());
    match check(&sources, &Selection { run_examples: true, ..Selection::default() }) {
        Ok(catalogue) => {
            eprintln!("{} ops checked", catalogue.ops.len());
            ExitCode::SUCCESS
        }
        Err(errors) => {
            errors.iter().for_each(|error| eprintln!("{}\n", error.render(&sources, false)));
            ExitCode::FAILURE
        }
    }
}
