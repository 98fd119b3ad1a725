//! Runs one block on the calling thread, wave after wave, from barrier to barrier.

use std::cell::Cell;
use std::ops::Range;
use std::ptr;

use corosensei::Coroutine;
use corosensei::stack::{DefaultStack, Stack, StackPointer};

use crate::abi::STAGING_BYTES;
use crate::grid::Grid;
use crate::lane::Lane;
use crate::stop::fail;
use crate::wave::{Exchange, State, Wave};

/// A GPU thread has at most 512 KiB of local memory. Only pages that are touched cost anything.
const STACK_BYTES: usize = 640 << 10;
/// What shared memory holds at first: a NaN in most formats, so that a stray read shows.
const UNWRITTEN: u8 = 0xff;

pub type Fiber = Coroutine<(), (), (), LaneStack>;

/// A stack that starts a little way in. Were all to start at a page boundary, the frames of a
/// wave's lanes would compete for the same few cache sets.
pub struct LaneStack {
    memory: DefaultStack,
    stagger: usize,
}

impl LaneStack {
    fn new(number: usize) -> Self {
        let memory = DefaultStack::new(STACK_BYTES);
        LaneStack {
            memory: memory.unwrap_or_else(|error| fail(format!("no stack for a lane: {error}"))),
            stagger: number * 7 % 64 * 64,
        }
    }
}

// SAFETY: this is `DefaultStack` with its guard page, less a small multiple of 64 bytes.
unsafe impl Stack for LaneStack {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.memory.base().get() - self.stagger).expect("a stack is not at 0")
    }

    fn limit(&self) -> StackPointer {
        self.memory.limit()
    }
}

/// The memory that a thread keeps from block to block.
#[derive(Default)]
pub struct Workspace {
    stacks: Vec<LaneStack>,
    staging: Vec<u8>,
}

pub struct Block<'a> {
    pub grid: &'a Grid,
    /// Counted along x, then y, then z.
    pub number: u64,
    pub coordinates: [u32; 3],
    /// The address of its shared memory.
    pub shared: usize,
    /// How many lanes brought a true value to the last barrier, and how many a false one.
    pub votes: Cell<(u32, u32)>,
    /// How many atomic or volatile accesses in a row have seen nothing new.
    pub idle_polls: Cell<u64>,
    has_turn: Cell<bool>,
}

impl Block<'_> {
    pub fn run(grid: &Grid, number: u64, workspace: &mut Workspace) {
        let shared = (grid.module.shared_memory)();
        for range in grid.shared_ranges() {
            // SAFETY: the launch checked that these lie within this thread's shared memory.
            unsafe { shared.add(range.start).write_bytes(UNWRITTEN, range.len()) };
        }
        let block = Block {
            grid,
            number,
            coordinates: grid.size.coordinates(number),
            shared: shared as usize,
            votes: Cell::default(),
            idle_polls: Cell::new(0),
            has_turn: Cell::new(false),
        };
        let (threads, wave_size) = (grid.block_size.count() as usize, grid.wave_size());
        let waves = threads.div_ceil(wave_size);
        if workspace.staging.len() < waves * STAGING_BYTES {
            workspace.staging = vec![0; waves * STAGING_BYTES];
        }
        let staging = workspace.staging.as_mut_ptr();
        let exchanges: Vec<Exchange> = (0..waves).map(|_| Exchange::default()).collect();
        let lanes: Vec<Lane> = (0..threads)
            .map(|thread| {
                let wave = thread / wave_size;
                let staging = staging.wrapping_add(wave * STAGING_BYTES);
                Lane::new(&block, &exchanges[wave], staging, thread)
            })
            .collect();
        let mut fibers: Vec<Fiber> = (lanes.iter().enumerate())
            .map(|(thread, lane)| {
                let stack = (workspace.stacks.pop()).unwrap_or_else(|| LaneStack::new(thread));
                let lane: *const Lane<'static> = ptr::from_ref(lane).cast();
                // SAFETY: every fiber finishes before `lanes` is dropped.
                Fiber::with_stack(stack, move |yielder, ()| unsafe { &*lane }.run(yielder))
            })
            .collect();
        let waves = (lanes.chunks(wave_size).zip(fibers.chunks_mut(wave_size)))
            .zip(&exchanges)
            .map(|((lanes, fibers), exchange)| Wave::new(lanes, fibers, exchange));
        block.schedule(waves.collect());
        (workspace.stacks).extend(fibers.into_iter().rev().map(Fiber::into_stack));
    }

    fn schedule(&self, mut waves: Vec<Wave>) {
        while !waves.is_empty() {
            for wave in &mut waves {
                if wave.state == State::Runnable {
                    wave.advance();
                }
            }
            // As on the GPU, a barrier does not wait for a wave that has left.
            waves.retain(|wave| wave.state != State::Finished);
            if waves.iter().all(|wave| wave.state == State::AtBarrier) {
                let lanes = waves.iter().flat_map(|wave| wave.lanes);
                let ayes = lanes.clone().filter(|lane| lane.value.get() != 0).count();
                self.votes.set((ayes as u32, (lanes.count() - ayes) as u32));
                for wave in &mut waves {
                    wave.state = State::Runnable;
                }
            }
        }
    }

    /// Waits for all earlier blocks to finish. Whatever other blocks or the user can observe
    /// comes after this, so a run is the same as if blocks ran one at a time.
    pub fn take_turn(&self) {
        if !self.has_turn.replace(true) {
            self.grid.wait_for_blocks_before(self.number);
        }
    }

    pub fn is_shared(&self, address: usize) -> bool {
        address.wrapping_sub(self.shared) < crate::abi::SHARED_BYTES
    }

    /// The shared variable, device variable or allocation that holds `address`.
    pub fn allocation(&self, address: usize) -> Option<Range<usize>> {
        if !self.is_shared(address) {
            return self.grid.allocations.holding(address);
        }
        (self.grid.shared_ranges())
            .map(|range| self.shared + range.start..self.shared + range.end)
            .find(|range| range.contains(&address))
    }

    /// Why `bytes` bytes at `address` may not be accessed, if they may not.
    pub fn check_access(&self, address: usize, bytes: usize) -> Result<(), String> {
        let Some(allocation) = self.allocation(address) else {
            return Err(self.describe_stray(address));
        };
        let offset = address - allocation.start;
        if bytes > allocation.end - address {
            let size = allocation.len();
            return Err(format!(
                "{bytes} bytes at offset {offset} leave an allocation of {size} bytes"
            ));
        }
        Ok(())
    }

    pub fn describe_stray(&self, address: usize) -> String {
        if self.is_shared(address) {
            let offset = address - self.shared;
            format!("shared address {offset} is outside every shared variable")
        } else {
            "the address is outside every allocation".to_owned()
        }
    }
}
