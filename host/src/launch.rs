//! Pairs each kernel and variable of the host side with its device side, and launches kernels.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Mutex;

use crate::abi::{Kernel, Module, SHARED_BYTES, Text};
use crate::amd::Packets;
use crate::grid::{Arguments, Dim3, Grid};
use crate::memory::Allocations;
use crate::ops;
use crate::stop::fail;

const MOST_THREADS: u64 = 1024;
/// CUDA's limit on a kernel's shared memory until `cudaFuncSetAttribute` raises it.
const CUDA_DEFAULT_SHARED_BYTES: usize = 48 << 10;

/// Both vendors give their errors these numbers.
#[repr(C)]
enum Status {
    Success = 0,
    InvalidValue = 1,
    InvalidConfiguration = 9,
    InvalidDeviceFunction = 98,
}

#[derive(Clone, Copy)]
struct Registered {
    module: &'static Module,
    kernel: &'static Kernel,
    dynamic_shared_limit: Option<usize>,
}

/// Kernels and variables go by the address of their stand-in on the host side.
struct Registry {
    unpaired: Vec<&'static Module>,
    kernels: BTreeMap<usize, Registered>,
    variables: BTreeMap<usize, usize>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    unpaired: Vec::new(),
    kernels: BTreeMap::new(),
    variables: BTreeMap::new(),
});

/// What stands between `<<<` and `>>>`.
#[repr(C)]
struct Configuration {
    size: Dim3,
    block_size: Dim3,
    dynamic_shared_bytes: usize,
    stream: *mut c_void,
}

thread_local! {
    static CONFIGURATIONS: RefCell<Vec<Configuration>> = const { RefCell::new(Vec::new()) };
}

/// Clang's wrapper around the GPU binary, for which the compiler has put the module's id.
#[repr(C)]
struct FatBinary {
    magic_and_version: [u32; 2],
    id: Text,
}

/// The device side's constructor calls this before the host side's runs.
#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_add_module(module: &'static Module) {
    for variable in module.variables.iter() {
        Allocations::add_variable(variable.address, variable.bytes);
    }
    REGISTRY.lock().unwrap().unpaired.push(module);
}

fn pair_module(binary: &FatBinary) -> &'static Module {
    let unpaired = &mut REGISTRY.lock().unwrap().unpaired;
    match (unpaired.iter()).position(|module| module.id.get() == binary.id.get()) {
        Some(index) => unpaired.remove(index),
        None => fail("an object holds GPU code that `lanespec cc` did not compile"),
    }
}

fn pair_kernel(module: &'static Module, host: usize, symbol: Text) {
    let mut kernels = module.kernels.iter();
    if let Some(kernel) = kernels.find(|kernel| kernel.symbol.get() == symbol.get()) {
        let registered = Registered { module, kernel, dynamic_shared_limit: None };
        REGISTRY.lock().unwrap().kernels.insert(host, registered);
    }
}

fn pair_variable(module: &Module, host: usize, symbol: Text) {
    let mut variables = module.variables.iter();
    if let Some(variable) = variables.find(|variable| variable.symbol.get() == symbol.get()) {
        (REGISTRY.lock().unwrap().variables).insert(host, variable.address);
    }
}

/// The calls that Clang emits on the host side. Arguments past those listed are not needed.
macro_rules! clang_interface {
    ($($vendor:literal)*) => {$(const _: () = {
        #[unsafe(export_name = concat!("__", $vendor, "RegisterFatBinary"))]
        extern "C" fn register_binary(binary: &FatBinary) -> &'static Module {
            pair_module(binary)
        }

        #[unsafe(export_name = concat!("__", $vendor, "RegisterFatBinaryEnd"))]
        extern "C" fn finish_binary() {}

        #[unsafe(export_name = concat!("__", $vendor, "UnregisterFatBinary"))]
        extern "C" fn unregister_binary() {}

        #[unsafe(export_name = concat!("__", $vendor, "RegisterFunction"))]
        extern "C" fn register_kernel(module: &'static Module, host: usize, symbol: Text) {
            pair_kernel(module, host, symbol);
        }

        #[unsafe(export_name = concat!("__", $vendor, "RegisterVar"))]
        extern "C" fn register_variable(module: &Module, host: usize, symbol: Text) {
            pair_variable(module, host, symbol);
        }

        #[unsafe(export_name = concat!("__", $vendor, "PushCallConfiguration"))]
        extern "C" fn push(size: Dim3, block_size: Dim3, bytes: usize, stream: *mut c_void) -> Status {
            let pushed = Configuration { size, block_size, dynamic_shared_bytes: bytes, stream };
            CONFIGURATIONS.with_borrow_mut(|stack| stack.push(pushed));
            Status::Success
        }

        #[unsafe(export_name = concat!("__", $vendor, "PopCallConfiguration"))]
        extern "C" fn pop(
            size: &mut Dim3,
            block_size: &mut Dim3,
            bytes: &mut usize,
            stream: &mut *mut c_void,
        ) -> Status {
            let Some(popped) = CONFIGURATIONS.with_borrow_mut(Vec::pop) else {
                fail("a kernel was called without a launch configuration");
            };
            (*size, *block_size) = (popped.size, popped.block_size);
            (*bytes, *stream) = (popped.dynamic_shared_bytes, popped.stream);
            Status::Success
        }
    };)*};
}

clang_interface!("hip" "cuda");

/// The device's copy of a variable, or null.
#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_variable(host: usize) -> usize {
    let registry = REGISTRY.lock().unwrap();
    registry.variables.get(&host).copied().unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_allow_dynamic_shared(host: usize, bytes: usize) -> Status {
    match REGISTRY.lock().unwrap().kernels.get_mut(&host) {
        Some(registered) => registered.dynamic_shared_limit = Some(bytes),
        None => return Status::InvalidDeviceFunction,
    }
    Status::Success
}

/// Runs a kernel to its end. Few programs check a launch, so a refusal is printed as well.
#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_launch(
    host: usize,
    size: Dim3,
    block_size: Dim3,
    arguments: Arguments,
    dynamic_shared_bytes: usize,
    is_cuda: bool,
) -> Status {
    let Some(registered) = REGISTRY.lock().unwrap().kernels.get(&host).copied() else {
        eprintln!("lanespec: warning: a launch names a kernel that the device side lacks");
        return Status::InvalidDeviceFunction;
    };
    let Registered { module, kernel, .. } = registered;
    let refuse = |status, reason: String| {
        let name = kernel.name.get();
        eprintln!("lanespec: warning: kernel `{name}` was not launched: {reason}");
        status
    };
    let threads = block_size.count();
    if size.count() == 0 || !(1..=MOST_THREADS).contains(&threads) {
        let blocks = size.count();
        let reason = format!("it has {blocks} blocks of {threads} threads");
        return refuse(Status::InvalidConfiguration, reason);
    }
    let static_bytes = kernel.shared.iter().map(|variable| variable.bytes).sum();
    let limit = match registered.dynamic_shared_limit {
        _ if !is_cuda => usize::MAX,
        Some(limit) => limit,
        None => CUDA_DEFAULT_SHARED_BYTES.saturating_sub(static_bytes),
    };
    let limit = limit.min(SHARED_BYTES - kernel.dynamic_offset);
    if dynamic_shared_bytes > limit {
        let reason = format!(
            "it asks for {dynamic_shared_bytes} bytes of dynamic shared memory, and may have {limit}"
        );
        return refuse(Status::InvalidValue, reason);
    }
    let grid = Grid {
        module,
        kernel,
        size,
        block_size,
        dynamic_shared_bytes,
        lanes_are_independent: is_cuda,
        arguments,
        allocations: Allocations::snapshot(),
        packets: Packets::new(size, block_size),
        progress: Default::default(),
    };
    grid.run();
    ops::warn_of_assumptions();
    Status::Success
}
