//! `lanespec cc`.

use crate::failure::{Failure, Outcome};
use crate::spec::Spec;
use clap::Parser;
use lanespec::cc::{self, Flags};
use lanespec::check::Selection;
use lanespec::llvm::Llvm;
use lanespec::model::Catalogue;
use lanespec::source::Sources;
use std::env;
use std::path::PathBuf;

/// Compile HIP or CUDA source to run on this CPU, with the chip's ops emulated
#[derive(clap::Args)]
#[command(after_help = "Example: lanespec cc --offload-arch=CPU kernel.hip -o kernel && ./kernel")]
pub struct Args {
    #[command(flatten)]
    tools: Tools,
    /// --offload-arch=CPU, the files, and a compiler's usual flags: -o -c -I -D -O -g -std= -l -L -v
    #[arg(required = true, allow_hyphen_values = true, value_name = "ARGUMENT")]
    arguments: Vec<String>,
}

#[derive(clap::Args)]
struct Tools {
    /// The LLVM whose Clang to use: an install prefix or a build directory
    #[arg(long, value_name = "DIR")]
    llvm: Option<PathBuf>,
}

/// The program's own options, where they follow one of the compiler's.
#[derive(Parser)]
#[command(name = "lanespec cc", no_binary_name = true)]
struct Late {
    #[command(flatten)]
    tools: Tools,
    #[command(flatten)]
    spec: Spec,
}

impl Args {
    pub fn run(self, spec: &Spec) -> Outcome {
        let (mut own, mut compilers) = (Vec::new(), Vec::new());
        let mut arguments = self.arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let name = argument.split('=').next().unwrap_or_default();
            if ["--spec", "--only", "--llvm"].contains(&name) {
                let value = if name == argument { arguments.next() } else { None };
                own.extend([argument].into_iter().chain(value));
            } else {
                compilers.push(argument);
            }
        }
        let late = Late::parse_from(own);
        let spec = Spec {
            paths: [&spec.paths[..], &late.spec.paths].concat(),
            only: [&spec.only[..], &late.spec.only].concat(),
        };
        let flags = Flags::parse(&compilers)?;
        let llvm =
            Llvm::find(late.tools.llvm.or(self.tools.llvm).as_deref()).map_err(cc::Error::from)?;
        Ok(cc::compile(&catalogue(&spec, flags.target())?, &llvm, &flags, &cache()?)?)
    }
}

fn cache() -> Outcome<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let usual = variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let folder = variable("LANESPEC_CACHE").or(usual.map(|usual| usual.join("lanespec/cc")));
    folder.ok_or(Failure::Usage("there is no home folder: set LANESPEC_CACHE to a folder".into()))
}

/// A kernel can use the built-in ops beside a user's own.
fn catalogue(spec: &Spec, target: &str) -> Outcome<Catalogue> {
    let selection = Selection { target: Some(target.to_owned()), ..Selection::default() };
    let sources = spec.sources()?;
    let mut catalogue = spec.check(&sources, selection.clone())?;
    if spec.only.is_empty() && sources.files().any(|(_, file)| file.is_library) {
        let mut built_in =
            lanespec::check::check(&Sources::built_in(), &selection).unwrap_or_default().ops;
        built_in.retain(|op| catalogue.ops.iter().all(|own| own.name != op.name));
        catalogue.ops.extend(built_in);
    }
    Ok(catalogue)
}

impl From<cc::Error> for Failure {
    fn from(error: cc::Error) -> Self {
        match error {
            cc::Error::Usage(message) => Self::Usage(message),
            _ => Self::Failed(error.to_string()),
        }
    }
}
