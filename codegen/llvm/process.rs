//! Runs one program under a time limit.

use super::Error;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Command, ExitStatus};
use std::time::Duration;
use wait_timeout::ChildExt;

/// How long a tool may take, unless `$LANESPEC_TIMEOUT` gives other seconds.
pub const TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// What it printed, for a run that has no reason to fail.
    pub fn success(self, tool: &str) -> Result<String, Error> {
        match self.status.success() {
            true => Ok(self.stdout),
            false => Err(Error::Failed { tool: tool.to_owned(), message: self.stderr }),
        }
    }
}

pub(crate) fn timeout() -> Duration {
    let seconds = std::env::var("LANESPEC_TIMEOUT").ok().and_then(|own| own.parse::<u32>().ok());
    seconds.map_or(TIMEOUT, |seconds| Duration::from_secs(seconds.into()))
}

/// Runs any program on `input`. Its streams are files, so that no pipe can fill up or stay open.
pub fn run_command(command: &mut Command, input: &str, limit: Duration) -> Result<Output, Error> {
    let path = command.get_program().into();
    match run_with_files(command, input, limit) {
        Ok(Some(output)) => Ok(output),
        Ok(None) => Err(Error::Timeout { tool: path, limit }),
        Err(cause) => Err(Error::Io { path, cause }),
    }
}

fn run_with_files(
    command: &mut Command,
    input: &str,
    limit: Duration,
) -> io::Result<Option<Output>> {
    let (mut stdin, stdout, stderr) =
        (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let mut child =
        command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let Some(status) = child.wait_timeout(limit)? else {
        child.kill()?;
        child.wait()?;
        return Ok(None);
    };
    Ok(Some(Output { status, stdout: contents(stdout)?, stderr: contents(stderr)? }))
}

fn contents(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
