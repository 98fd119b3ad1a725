//! Compiles HIP and CUDA programs to run on this CPU, with the spec's ops emulated.
//!
//! Clang compiles each file's device side for the real chip. [`retarget`] turns that IR into the
//! host's, and it is linked with the file's host side and the support library of host/.

mod flags;
mod ir;
mod retarget;
mod support;
mod vendor;

pub use flags::Flags;

use crate::emit;
use crate::llvm::{self, Llvm, REFERENCE_VERSION};
use crate::model::{Catalogue, Target};
use flags::Input;
use itertools::Itertools;
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};
use support::Cache;
use vendor::Vendor;

/// Why a program was not built.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The command line is wrong.
    #[error("{0}")]
    Usage(String),
    /// One message for each thing in the source that cannot run.
    #[error("{}", .0.join("\nerror: "))]
    Unsupported(Vec<String>),
    #[error(transparent)]
    Llvm(#[from] llvm::Error),
    /// A tool failed, or a file could not be written.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Failed(format!("cannot write {}: {error}", path.display()))
    }
}

/// Does what a compiler does with `flags`. Clang's own messages go to standard error.
///
/// The support library, which is kept in the folder `cache`, holds all of `catalogue`. Select the
/// one target when checking, and it builds much sooner.
pub fn compile(
    catalogue: &Catalogue,
    llvm: &Llvm,
    flags: &Flags,
    cache: &Path,
) -> Result<(), Error> {
    let (target, vendor) = pick_target(catalogue, flags.target())?;
    if llvm.version < REFERENCE_VERSION {
        return Err(Error::Failed(format!(
            "{llvm} is too old to run kernels: install Clang {REFERENCE_VERSION}, or name it with --llvm"
        )));
    }
    let cache = Cache::open(cache)?;
    let wave_size = flags.wave_size.unwrap_or(target.lanes);
    let compiler = Compiler {
        clang: llvm.tool("clang")?,
        flags,
        target,
        vendor,
        wave_size,
        headers: cache.headers()?,
        context: retarget::Context::new(catalogue, vendor, &target.name, wave_size),
    };
    let scratch = tempfile::tempdir().map_err(Error::writing(&std::env::temp_dir()))?;
    let inputs = flags.inputs.par_iter().enumerate();
    let linked: Vec<_> = inputs
        .map(|(number, input)| compiler.prepare(input, &scratch.path().join(number.to_string())))
        .collect();
    let linked: Vec<PathBuf> = linked.into_iter().try_collect()?;
    if flags.compile_only {
        return Ok(());
    }
    let library = cache.library(&target.name, emit::rust::emit(catalogue), flags.verbose)?;
    let mut link = compiler.clang();
    link.args(linked).arg(library).args(["-Wl,--gc-sections", "-pthread", "-ldl", "-lm"]);
    run(link.arg("-o").arg(compiler.output("a.out".into())?), flags.verbose)
}

/// The host's IR for a device side that Clang compiled for `target`.
pub fn retarget(catalogue: &Catalogue, target: &str, ir: &str) -> Result<String, Error> {
    let (target, vendor) = pick_target(catalogue, target)?;
    let context = retarget::Context::new(catalogue, vendor, &target.name, target.lanes);
    context.retarget(ir, &support::fingerprint(&ir)).map_err(Error::Unsupported)
}

fn pick_target<'c>(catalogue: &'c Catalogue, name: &str) -> Result<(&'c Target, Vendor), Error> {
    catalogue.target(name).and_then(|target| Some((&**target, Vendor::of(target)?))).ok_or_else(
        || {
            let gpus = catalogue.targets.iter().filter(|target| Vendor::of(target).is_some());
            Error::Usage(format!(
                "`{name}` is not a GPU; the GPUs are {}",
                gpus.map(|target| &target.name).join(", ")
            ))
        },
    )
}

struct Compiler<'c> {
    clang: PathBuf,
    flags: &'c Flags,
    target: &'c Target,
    vendor: Vendor,
    wave_size: usize,
    headers: PathBuf,
    context: retarget::Context<'c>,
}

impl Compiler<'_> {
    fn clang(&self) -> Command {
        let mut command = Command::new(&self.clang);
        command.arg("--driver-mode=g++");
        command
    }

    /// What `-o` says, or `default`.
    fn output(&self, default: PathBuf) -> Result<PathBuf, Error> {
        let output = self.flags.output.clone().unwrap_or(default);
        let is_output = |input: &Input| matches!(input, Input::Gpu(source) | Input::C(source) if source.canonicalize().ok() == output.canonicalize().ok());
        if self.flags.inputs.iter().any(is_output) {
            return Err(Error::Usage(format!(
                "the output would overwrite the source file {}",
                output.display()
            )));
        }
        Ok(output)
    }

    /// Returns what the linker takes for `input`. Files in between get `stem` and an extension.
    fn prepare(&self, input: &Input, stem: &Path) -> Result<PathBuf, Error> {
        let source = match input {
            Input::Link(argument) => return Ok(argument.into()),
            Input::Gpu(source) | Input::C(source) => source,
        };
        let named =
            self.output(Path::new(source.file_name().unwrap_or_default()).with_extension("o"))?;
        let object = if self.flags.compile_only { named.clone() } else { stem.with_extension("o") };
        let mut host = match input {
            Input::Gpu(_) => self.gpu_command(),
            _ => {
                let mut command = self.clang();
                command.args(["-x", "c"]).args(&self.flags.compile);
                command
            }
        };
        host.args(&self.flags.optimisation)
            .args(&self.flags.debug)
            .args(self.dependency_flags(&named))
            .arg("-c")
            .arg(source);
        if let Input::C(_) = input {
            return run(host.arg("-o").arg(&object), self.flags.verbose).map(|()| object);
        }
        let [id, host_object, device_object] =
            ["id", "host.o", "device.o"].map(|extension| stem.with_extension(extension));
        self.compile_device(source, stem, &id, &device_object)?;
        host.args(["--cuda-host-only", "-Xclang", "-fcuda-include-gpubinary", "-Xclang"]).arg(id);
        run(host.arg("-o").arg(&host_object), self.flags.verbose)?;
        run(
            self.clang()
                .args(["-r", "-nostdlib"])
                .args([host_object, device_object])
                .arg("-o")
                .arg(&object),
            self.flags.verbose,
        )?;
        Ok(object)
    }

    /// Clang would name the file and its rule after the temporary object.
    fn dependency_flags(&self, object: &Path) -> Vec<PathBuf> {
        let given = &self.flags.dependencies;
        let lacks = |names: &[&str]| {
            !given.is_empty() && !given.iter().any(|flag| names.contains(&flag.as_str()))
        };
        let file = lacks(&["-MF"]).then(|| ["-MF".into(), object.with_extension("d")]);
        let rule = lacks(&["-MT", "-MQ"]).then(|| ["-MQ".into(), object.to_owned()]);
        given.iter().map(PathBuf::from).chain(file.into_iter().chain(rule).flatten()).collect()
    }

    fn gpu_command(&self) -> Command {
        let (mut command, name) = (self.clang(), &self.target.name);
        command.args(self.vendor.flags()).args([
            format!("--offload-arch={name}"),
            "-nogpulib".into(),
            "-nogpuinc".into(),
        ]);
        command.args([
            format!("-DLANESPEC_TARGET=\"{name}\""),
            format!("-DLANESPEC_WAVE_SIZE={}", self.wave_size),
        ]);
        command.args([
            "-Wno-unknown-cuda-version",
            "-Wno-unused-command-line-argument",
            "-fno-builtin-printf",
        ]);
        command
            .arg("-isystem")
            .arg(&self.headers)
            .args(&self.flags.standard)
            .args(&self.flags.compile);
        command
    }

    fn compile_device(
        &self,
        source: &Path,
        stem: &Path,
        id_file: &Path,
        object: &Path,
    ) -> Result<(), Error> {
        // As with hipcc and nvcc, device code is optimised unless the user says otherwise.
        let optimisation = self.flags.optimisation.as_deref().unwrap_or("-O2");
        let [for_gpu, for_host] =
            ["gpu.ll", "host.ll"].map(|extension| stem.with_extension(extension));
        let mut device = self.gpu_command();
        device.args(self.vendor.device_flags()).args([
            "--cuda-device-only",
            "-S",
            "-emit-llvm",
            optimisation,
        ]);
        // A GPU's casts from float to integer saturate.
        device.args([
            "-fno-strict-float-cast-overflow",
            "-Wno-pass-failed",
            "-fdebug-compilation-dir=.",
            "--cuda-noopt-device-debug",
        ]);
        device.arg(self.flags.debug.as_deref().unwrap_or("-gline-tables-only"));
        run(device.arg(source).arg("-o").arg(&for_gpu), self.flags.verbose)?;

        let ir = fs::read_to_string(&for_gpu)
            .map_err(|error| Error::Failed(format!("cannot read Clang's IR: {error}")))?;
        let id = support::fingerprint(&ir);
        let retargeted = self.context.retarget(&ir, &id).map_err(Error::Unsupported)?;
        fs::write(&for_host, retargeted).map_err(Error::writing(&for_host))?;
        fs::write(id_file, id + "\0").map_err(Error::writing(id_file))?;

        let mut host = self.clang();
        host.args(["-c", "-fPIE", "-w", if optimisation == "-O0" { "-O0" } else { "-O2" }])
            .args(cpu_flags());
        run(host.arg(for_host).arg("-o").arg(object), self.flags.verbose)
    }
}

/// GPUs fuse a multiplication with an addition, so the host should where it can.
fn cpu_flags() -> &'static [&'static str] {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        return &["-mavx2", "-mfma", "-mf16c"];
    }
    &[]
}

fn run(command: &mut Command, verbose: bool) -> Result<(), Error> {
    if verbose {
        eprintln!("{command:?}");
    }
    let program = Path::new(command.get_program()).display().to_string();
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Error::Failed(format!("{program} failed ({status})"))),
        Err(error) => Err(Error::Failed(format!("cannot run {program}: {error}"))),
    }
}
