//! Sorts a compiler's command line into inputs, an output, and flags for each step.

use super::Error;
use std::path::{Path, PathBuf};

/// Flags that take a value, joined to them or as the next argument.
const COMPILE_WITH_VALUE: [&str; 7] =
    ["-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "-include"];
const DEPENDENCIES_WITH_VALUE: [&str; 3] = ["-MF", "-MT", "-MQ"];
const LINK_WITH_VALUE: [&str; 2] = ["-L", "-l"];
/// The vendors' libraries that the support library stands in for.
const RUNTIMES: [&str; 4] = ["-lamdhip64", "-lcuda", "-lcudart", "-lcudart_static"];
/// nvcc's and hipcc's flags that change nothing here.
const WITHOUT_EFFECT: [&str; 5] = [
    "-lineinfo",
    "--expt-relaxed-constexpr",
    "--expt-extended-lambda",
    "--extended-lambda",
    "-munsafe-fp-atomics",
];

#[derive(Debug)]
pub enum Input {
    /// HIP or CUDA, whichever the target takes.
    Gpu(PathBuf),
    C(PathBuf),
    /// An object, a library or a flag, whose order matters to the linker.
    Link(String),
}

/// A compiler's command line.
#[derive(Debug, Default)]
pub struct Flags {
    target: Option<String>,
    pub(super) wave_size: Option<usize>,
    pub(super) inputs: Vec<Input>,
    output: Option<PathBuf>,
    pub(super) compile_only: bool,
    pub(super) verbose: bool,
    pub(super) optimisation: Option<String>,
    pub(super) debug: Option<String>,
    pub(super) standard: Option<String>,
    /// For both sides of a source file.
    pub(super) compile: Vec<String>,
    /// For the host side alone.
    pub(super) dependencies: Vec<String>,
}

impl Flags {
    pub fn parse(arguments: &[String]) -> Result<Self, Error> {
        let mut flags = Flags::default();
        let mut arguments = arguments.iter();
        while let Some(argument) = arguments.next() {
            let mut value_of = |names: &[&'static str]| {
                let name = names.iter().find(|name| argument.starts_with(**name))?;
                let joined = &argument[name.len()..];
                let value = if joined.is_empty() {
                    arguments.next().map(String::as_str)
                } else {
                    Some(joined)
                };
                Some(
                    value
                        .map(|value| (*name, value.to_owned()))
                        .ok_or(Error::Usage(format!("`{name}` needs a value"))),
                )
            };
            if let Some(found) = value_of(&["--offload-arch", "--cuda-gpu-arch", "-arch"]) {
                flags.set_target(found?.1.trim_start_matches('='))?;
            } else if let Some(found) = value_of(&["-o"]) {
                flags.output = Some(found?.1.into());
            } else if let Some(found) = value_of(&["-x"]) {
                let (_, language) = found?;
                if !matches!(&*language, "hip" | "cuda" | "cu" | "c++") {
                    return Err(Error::Usage(format!("`-x {language}` is not supported")));
                }
            } else if let Some(found) = value_of(&COMPILE_WITH_VALUE) {
                let (name, value) = found?;
                flags.compile.extend([name.to_owned(), value]);
            } else if let Some(found) = value_of(&DEPENDENCIES_WITH_VALUE) {
                let (name, value) = found?;
                flags.dependencies.extend([name.to_owned(), value]);
            } else if WITHOUT_EFFECT.contains(&argument.as_str()) {
            } else if let Some(found) = value_of(&LINK_WITH_VALUE) {
                let (name, value) = found?;
                let flag = format!("{name}{value}");
                flags
                    .inputs
                    .extend((!RUNTIMES.contains(&flag.as_str())).then_some(Input::Link(flag)));
            } else {
                flags.add(argument)?;
            }
        }
        let sources = flags.inputs.iter().filter(|input| !matches!(input, Input::Link(_))).count();
        let problem = if flags.target.is_none() {
            "name the chip to run as with `--offload-arch=CPU`"
        } else if flags.inputs.is_empty() || flags.compile_only && sources == 0 {
            "there is no source file to compile"
        } else if flags.compile_only && flags.output.is_some() && sources > 1 {
            "`-c` with `-o` takes one source file"
        } else {
            return Ok(flags);
        };
        Err(Error::Usage(problem.to_owned()))
    }

    /// The chip's name, as it was typed.
    pub fn target(&self) -> &str {
        self.target.as_deref().unwrap_or_default()
    }

    /// What `-o` says, or `default`.
    pub(super) fn output_or(&self, default: PathBuf) -> Result<PathBuf, Error> {
        let output = self.output.clone().unwrap_or(default);
        let Ok(existing) = output.canonicalize() else { return Ok(output) };
        let mut inputs = self.inputs.iter().map(|input| match input {
            Input::Gpu(path) | Input::C(path) => path.as_path(),
            Input::Link(argument) => Path::new(argument),
        });
        if inputs.any(|input| input.canonicalize().is_ok_and(|input| input == existing)) {
            let output = output.display();
            return Err(Error::Usage(format!("the output would overwrite the input {output}")));
        }
        Ok(output)
    }

    fn set_target(&mut self, name: &str) -> Result<(), Error> {
        // Modes such as `:xnack-` do not change what an op computes.
        let name = name.split(':').next().unwrap_or(name);
        if name.contains(',')
            || self.target.as_ref().is_some_and(|first| !first.eq_ignore_ascii_case(name))
        {
            return Err(Error::Usage(
                "a program runs as one chip: give `--offload-arch` once".to_owned(),
            ));
        }
        self.target = Some(name.to_owned());
        Ok(())
    }

    fn add(&mut self, argument: &str) -> Result<(), Error> {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| argument.starts_with(prefix));
        let owned = argument.to_owned();
        match argument {
            "-c" => self.compile_only = true,
            "-v" => self.verbose = true,
            "-mwavefrontsize64" | "-mno-wavefrontsize64" => {
                self.wave_size = Some(if argument.contains("no-") { 32 } else { 64 });
                self.compile.push(owned);
            }
            "-MD" | "-MMD" | "-MP" => self.dependencies.push(owned),
            "-pthread" => {}
            "-fgpu-rdc" | "-rdc=true" | "-dc" => {
                return Err(Error::Usage(format!(
                    "`{argument}` is not supported: device code cannot call into another file"
                )));
            }
            _ if starts(&["-O"]) => self.optimisation = Some(owned),
            _ if starts(&["-g"]) && !starts(&["-gencode"]) => {
                self.debug = Some(owned).filter(|level| level != "-g0")
            }
            _ if starts(&["-std=", "--std="]) => self.standard = Some(owned),
            _ if starts(&["-Wl,"]) => self.inputs.push(Input::Link(owned)),
            _ if starts(&["-fsanitize", "-fopenmp"]) => {
                return Err(Error::Usage(format!("`{argument}` is not supported")));
            }
            _ if starts(&["-W", "-w", "-f", "-pedantic"]) => self.compile.push(owned),
            _ if starts(&["-"]) => return Err(Error::Usage(format!("unknown flag `{argument}`"))),
            _ => self.inputs.push(input(argument)?),
        }
        Ok(())
    }
}

fn input(argument: &str) -> Result<Input, Error> {
    let path = PathBuf::from(argument);
    if let Err(error) = path.metadata() {
        return Err(Error::Usage(format!("cannot read {argument}: {error}")));
    }
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    match &*extension {
        "hip" | "cu" | "cpp" | "cc" | "cxx" => Ok(Input::Gpu(path)),
        "c" => Ok(Input::C(path)),
        "o" | "a" | "so" => Ok(Input::Link(argument.to_owned())),
        _ => Err(Error::Usage(format!(
            "{argument} does not end in .hip, .cu, .cpp, .cc, .cxx, .c, .o, .a or .so"
        ))),
    }
}
