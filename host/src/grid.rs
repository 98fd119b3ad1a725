//! Deals the blocks of a launch to all cores, in order.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex};

use crate::abi::{Kernel, Module};
use crate::block::{Block, Workspace};
use crate::memory::Allocations;
use crate::stop;

/// Each stack takes two memory mappings, and Linux gives a process about 65,000.
const MOST_STACKS: u64 = 16 << 10;

thread_local! {
    static WORKSPACE: RefCell<Workspace> = RefCell::default();
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Dim3(pub [u32; 3]);

impl Dim3 {
    pub fn count(self) -> u64 {
        (self.0.iter()).fold(1, |count, &size| count.saturating_mul(size.into()))
    }

    pub fn coordinates(self, number: u64) -> [u32; 3] {
        let [x, y, _] = self.0.map(u64::from);
        [number % x, number / x % y, number / x / y].map(|coordinate| coordinate as u32)
    }
}

/// The array of pointers to a kernel's arguments.
#[repr(transparent)]
pub struct Arguments(*const *const c_void);

// SAFETY: the arguments are only read, and the launch returns after the last block.
unsafe impl Sync for Arguments {}

#[derive(Default)]
pub struct Progress {
    next: AtomicU64,
    running: Mutex<BTreeSet<u64>>,
    finished_one: Condvar,
}

pub struct Grid {
    pub module: &'static Module,
    pub kernel: &'static Kernel,
    pub size: Dim3,
    pub block_size: Dim3,
    pub dynamic_shared_bytes: usize,
    /// Whether each lane has a program counter of its own, as on NVIDIA's chips since Volta.
    pub lanes_are_independent: bool,
    pub arguments: Arguments,
    pub allocations: Arc<Allocations>,
    pub packets: crate::amd::Packets,
    pub progress: Progress,
}

impl Grid {
    pub fn run(&self) {
        let workers = (MOST_STACKS / self.block_size.count()).min(self.size.count());
        rayon::broadcast(|thread| {
            if (thread.index() as u64) < workers {
                stop::report_faults_of_this_thread();
                WORKSPACE.with_borrow_mut(|workspace| {
                    let mut finished = None;
                    while let Some(number) = self.next_block(finished) {
                        Block::run(self, number, workspace);
                        finished = Some(number);
                    }
                });
            }
        });
    }

    fn next_block(&self, finished: Option<u64>) -> Option<u64> {
        let mut running = self.progress.running.lock().unwrap();
        if let Some(number) = finished {
            running.remove(&number);
            self.progress.finished_one.notify_all();
        }
        let number = self.progress.next.fetch_add(1, Ordering::Relaxed);
        (number < self.size.count()).then(|| {
            running.insert(number);
            number
        })
    }

    pub fn wait_for_blocks_before(&self, number: u64) {
        let running = self.progress.running.lock().unwrap();
        let earlier_remain = |running: &mut BTreeSet<u64>| running.first() != Some(&number);
        drop((self.progress.finished_one).wait_while(running, earlier_remain));
    }

    pub fn call_kernel(&self) {
        // SAFETY: the launch stub that Clang made for this kernel laid out the arguments.
        unsafe { (self.kernel.entry)(self.arguments.0) }
    }

    pub fn wave_size(&self) -> usize {
        self.module.wave_size
    }

    /// The offsets of each shared variable, then of dynamic shared memory.
    pub fn shared_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        (self.kernel.shared.iter())
            .map(|variable| (variable.offset, variable.bytes))
            .chain([(self.kernel.dynamic_offset, self.dynamic_shared_bytes)])
            .map(|(offset, bytes)| offset..offset + bytes)
    }
}
