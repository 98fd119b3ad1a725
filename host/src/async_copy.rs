//! `cp.async`. A copy lands at the last moment that PTX allows, so a missing wait shows.

use std::collections::VecDeque;

use crate::lane::{Lane, Wait, with_lane};
use crate::stop::stop;

struct AsyncCopy {
    group: u64,
    destination: usize,
    bytes: usize,
    data: [u8; 16],
}

/// One lane's copies in flight, oldest first.
#[derive(Default)]
pub struct AsyncCopies {
    pending: VecDeque<AsyncCopy>,
    committed_groups: u64,
}

fn check(lane: &Lane, role: &str, address: usize, bytes: usize, alignment: usize) {
    let problem = match lane.block.check_access(address, bytes) {
        Err(problem) => problem,
        Ok(()) if address.is_multiple_of(alignment) => return,
        Ok(()) => format!("the address is not a multiple of {alignment}"),
    };
    stop(lane, format!("the {role} of `cp.async`: {problem}"))
}

/// Copies `source_bytes` and pads them with zeros to `bytes`.
#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_copy_async(
    destination: usize,
    source: usize,
    bytes: u32,
    source_bytes: u32,
) {
    with_lane(|lane| {
        if ![4, 8, 16].contains(&bytes) || source_bytes > bytes {
            let sizes = format!("{source_bytes} bytes into {bytes}");
            stop(lane, format!("`cp.async` cannot copy {sizes}"));
        }
        let (bytes, source_bytes) = (bytes as usize, source_bytes as usize);
        check(lane, "destination", destination, bytes, bytes);
        let mut data = [0; 16];
        if source_bytes > 0 {
            check(lane, "source", source, source_bytes, bytes);
            // SAFETY: both ranges were checked.
            unsafe { (source as *const u8).copy_to(data.as_mut_ptr(), source_bytes) };
        }
        let copies = &mut *lane.copies.borrow_mut();
        copies.pending.push_back(AsyncCopy {
            group: copies.committed_groups,
            destination,
            bytes,
            data,
        });
    });
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_commit_copies() {
    with_lane(|lane| lane.copies.borrow_mut().committed_groups += 1);
}

/// Completes all committed groups but the newest `unfinished`.
#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_wait_for_copies(unfinished: u32) {
    with_lane(|lane| {
        lane.wait_for(Wait::Order);
        let copies = &mut *lane.copies.borrow_mut();
        let due = copies.committed_groups.saturating_sub(unfinished.into());
        while let Some(copy) = copies.pending.pop_front_if(|copy| copy.group < due) {
            // SAFETY: the destination was checked when the copy began.
            unsafe { (copy.destination as *mut u8).copy_from(copy.data.as_ptr(), copy.bytes) };
        }
    });
}
