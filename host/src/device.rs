//! What kernels of both vendors call: their coordinates, barriers, ordered accesses and traps.

use crate::abi::{Site, Text};
use crate::lane::{Lane, Wait, with_lane};
use crate::stop::{locate, stop};

/// So many atomic or volatile accesses in a row that see nothing new are taken for a spin.
const SUSPICIOUS_POLLS: u64 = 1 << 24;

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_thread_index(axis: u32) -> u32 {
    with_lane(|lane| lane.thread[axis as usize])
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_block_index(axis: u32) -> u32 {
    with_lane(|lane| lane.block.coordinates[axis as usize])
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_block_size(axis: u32) -> u32 {
    with_lane(|lane| lane.block.grid.block_size.0[axis as usize])
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_grid_size(axis: u32) -> u32 {
    with_lane(|lane| lane.block.grid.size.0[axis as usize])
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_lane_index() -> u32 {
    with_lane(|lane| lane.index as u32)
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_wave_size() -> u32 {
    with_lane(|lane| lane.block.grid.wave_size() as u32)
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_is_shared(address: usize) -> u32 {
    with_lane(|lane| lane.block.is_shared(address).into())
}

/// Returns how many lanes of the block voted true.
#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_barrier_count(vote: u32) -> u32 {
    with_lane(|lane| {
        lane.exchange(Wait::Barrier, vote.into());
        lane.block.votes.get().0
    })
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_barrier_all(vote: u32) -> u32 {
    lanespec_cc_barrier_count(vote);
    with_lane(|lane| (lane.block.votes.get().1 == 0).into())
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_converge() {
    with_lane(|lane| lane.wait_for(Wait::Order));
}

/// The active lanes whose vote is true.
#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_ballot(vote: u32) -> u64 {
    with_lane(|lane| {
        let votes = lane.exchange(Wait::Exchange, vote.into());
        votes.lanes_where(|vote| vote != 0).0
    })
}

/// Comes before a plain access that may depend on one by another lane.
#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_access(site: *const Site, counters: *const u32, address: usize) {
    with_lane(|lane| {
        if lane.block.is_shared(address) {
            lane.move_to(site, counters);
            lane.wait_for(Wait::Order);
        }
    });
}

/// Comes before each atomic or volatile access.
#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_poll(site: *const Site, counters: *const u32, address: usize) {
    with_lane(|lane| {
        lane.move_to(site, counters);
        lane.wait_for(Wait::Poll);
        if !lane.block.is_shared(address) {
            lane.block.take_turn();
        }
        // SAFETY: the kernel is about to access this byte.
        watch_for_endless_wait(lane, address, unsafe { (address as *const u8).read_volatile() });
    });
}

/// No later block gets to act before this one ends, so waiting for one would hang in silence.
fn watch_for_endless_wait(lane: &Lane, address: usize, seen: u8) {
    let unchanged = lane.last_poll.replace((address, seen)) == (address, seen);
    let polls = if unchanged { lane.block.idle_polls.get() + 1 } else { 0 };
    lane.block.idle_polls.set(polls);
    if polls == SUSPICIOUS_POLLS {
        let message = "this may wait forever: a block cannot wait for a later one, or for the host";
        eprintln!("lanespec: warning: {}", locate(lane, message));
    }
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_before_output() {
    with_lane(|lane| {
        lane.wait_for(Wait::Order);
        lane.block.take_turn();
    });
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_trap() {
    with_lane(|lane| stop(lane, "the kernel trapped"))
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_assertion_failed(condition: Text) {
    with_lane(|lane| stop(lane, format!("assertion `{}` failed", condition.get())))
}
