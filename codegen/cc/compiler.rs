//! Runs Clang: on each side of a source file, and to link.

use super::flags::{Flags, Input};
use super::vendor::Vendor;
use super::{Error, retarget, support};
use crate::llvm;
use crate::model::Target;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Compiler<'c> {
    pub clang: PathBuf,
    pub flags: &'c Flags,
    pub target: &'c Target,
    pub vendor: Vendor,
    pub wave_size: usize,
    pub headers: PathBuf,
    pub context: retarget::Context<'c>,
}

impl Compiler<'_> {
    fn clang(&self) -> Command {
        let mut command = Command::new(&self.clang);
        command.arg("--driver-mode=g++");
        command
    }

    /// Clang prints its own messages, in colour on a terminal.
    fn run(&self, command: &mut Command) -> Result<(), Error> {
        if self.flags.verbose {
            eprintln!("{command:?}");
        }
        match llvm::run_within(command, llvm::timeout())? {
            status if status.success() => Ok(()),
            status => Err(Error::Failed(format!("{} failed ({status})", self.clang.display()))),
        }
    }

    pub fn link(&self, inputs: Vec<PathBuf>, library: &Path) -> Result<(), Error> {
        let mut link = self.clang();
        link.args(inputs).arg(library).args(["-Wl,--gc-sections", "-pthread", "-ldl", "-lm"]);
        self.run(link.arg("-o").arg(self.flags.output_or("a.out".into())?))
    }

    /// Returns what the linker takes for `input`. Files in between get `stem` and an extension.
    pub fn prepare(&self, input: &Input, stem: &Path) -> Result<PathBuf, Error> {
        let source = match input {
            Input::Link(argument) => return Ok(argument.into()),
            Input::Gpu(source) | Input::C(source) => source,
        };
        let named = self
            .flags
            .output_or(Path::new(source.file_name().unwrap_or_default()).with_extension("o"))?;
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
            return self.run(host.arg("-o").arg(&object)).map(|()| object);
        }
        let [id, host_object, device_object] =
            ["id", "host.o", "device.o"].map(|extension| stem.with_extension(extension));
        self.compile_device(source, stem, &id, &device_object)?;
        host.args(["--cuda-host-only", "-Xclang", "-fcuda-include-gpubinary", "-Xclang"]).arg(id);
        self.run(host.arg("-o").arg(&host_object))?;
        self.run(
            self.clang()
                .args(["-r", "-nostdlib"])
                .args([host_object, device_object])
                .arg("-o")
                .arg(&object),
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
        self.run(device.arg(source).arg("-o").arg(&for_gpu))?;

        let ir = fs::read_to_string(&for_gpu)
            .map_err(|error| Error::Failed(format!("cannot read Clang's IR: {error}")))?;
        let id = support::fingerprint(&ir);
        let retargeted = self.context.retarget(&ir, &id).map_err(Error::Unsupported)?;
        fs::write(&for_host, retargeted).map_err(Error::writing(&for_host))?;
        fs::write(id_file, id + "\0").map_err(Error::writing(id_file))?;

        let mut host = self.clang();
        host.args(["-c", "-fPIE", "-w", if optimisation == "-O0" { "-O0" } else { "-O2" }])
            .args(cpu_flags());
        self.run(host.arg(for_host).arg("-o").arg(object))
    }
}

/// GPUs fuse a multiplication with an addition, and convert halves, so the host should where it can.
fn cpu_flags() -> impl Iterator<Item = &'static str> {
    #[cfg(target_arch = "x86_64")]
    let flags = [
        ("-mavx2", is_x86_feature_detected!("avx2")),
        ("-mfma", is_x86_feature_detected!("fma")),
        ("-mf16c", is_x86_feature_detected!("f16c")),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let flags = [];
    flags.into_iter().filter(|(_, is_there)| *is_there).map(|(flag, _)| flag)
}
