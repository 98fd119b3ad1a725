//! AMD's cross-lane instructions, and the packets from which a kernel reads its launch sizes.

use crate::grid::Dim3;
use crate::lane::{Lane, Wait, with_lane};
use crate::stop::stop;

/// The size fields of HSA's dispatch packet and of the implicit arguments of code object 5.
pub struct Packets {
    dispatch: [u32; 16],
    implicit: [u32; 64],
}

impl Packets {
    pub fn new(Dim3(blocks): Dim3, Dim3([x, y, z]): Dim3) -> Self {
        let (mut dispatch, mut implicit) = ([0; 16], [0; 64]);
        let block_size = [x | y << 16, z];
        dispatch[1..3].copy_from_slice(&block_size);
        for (axis, size) in [x, y, z].into_iter().enumerate() {
            dispatch[3 + axis] = blocks[axis].wrapping_mul(size);
        }
        implicit[0..3].copy_from_slice(&blocks);
        implicit[3..5].copy_from_slice(&block_size);
        Packets { dispatch, implicit }
    }
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_dispatch_packet() -> *const u32 {
    with_lane(|lane| lane.block.grid.packets.dispatch.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_implicit_arguments() -> *const u32 {
    with_lane(|lane| lane.block.grid.packets.implicit.as_ptr())
}

/// The value of lane `source`, or `None` when that lane is not active.
fn read(lane: &Lane, value: u32, source: usize) -> Option<u32> {
    let exchange = lane.exchange(Wait::Exchange, value.into());
    exchange.value(source).map(|value| value as u32)
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_read_first_lane(value: u64) -> u64 {
    with_lane(|lane| {
        let exchange = lane.exchange(Wait::Exchange, value);
        exchange.value(exchange.lanes().first()).unwrap_or(value)
    })
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_read_lane(value: u64, source: u32) -> u64 {
    with_lane(|lane| {
        let source = source as usize % lane.block.grid.wave_size();
        // The GPU would read a register of the idle lane, which a fiber does not have.
        (lane.exchange(Wait::Exchange, value).value(source))
            .unwrap_or_else(|| stop(lane, format!("lane {source} is read but is not active")))
    })
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_backward_permute(address: u32, value: u32) -> u32 {
    with_lane(|lane| {
        let source = address as usize / 4 % lane.block.grid.wave_size();
        read(lane, value, source).unwrap_or(0)
    })
}

/// Of several lanes that write to one, the highest wins.
#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_forward_permute(address: u32, value: u32) -> u32 {
    with_lane(|lane| {
        let destination = u64::from(address / 4) % lane.block.grid.wave_size() as u64;
        let exchange = lane.exchange(Wait::Exchange, destination << 32 | u64::from(value));
        let writers = exchange.lanes_where(|sent| sent >> 32 == lane.index as u64);
        let sent = writers.iter().last().and_then(|last| exchange.value(last));
        sent.unwrap_or(0) as u32
    })
}

fn within_quad(lane: usize, selectors: usize) -> usize {
    lane & !3 | selectors >> (2 * (lane & 3)) & 3
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_swizzle(value: u32, pattern: u32) -> u32 {
    with_lane(|lane| {
        let (index, pattern) = (lane.index, pattern as usize);
        let field = |number: usize| pattern >> (5 * number) & 31;
        let source = match pattern {
            0..0x8000 => index & 32 | (index & field(0) | field(1)) ^ field(2),
            0x8000..0xc000 => within_quad(index, pattern),
            _ => stop(lane, "the FFT and rotate swizzles are not supported"),
        };
        read(lane, value, source).unwrap_or(0)
    })
}

/// The lane that `lane` reads under a DPP control: `Ok(None)` when that is out of range.
fn dpp_source(lane: usize, control: usize) -> Result<Option<usize>, ()> {
    let (row, column, amount) = (lane & !15, lane & 15, control & 15);
    Ok(match control {
        0..=0xff => Some(within_quad(lane, control)),
        0x101..=0x10f => (column + amount < 16).then_some(lane + amount),
        0x111..=0x11f => column.checked_sub(amount).map(|column| row + column),
        0x121..=0x12f => Some(row + (column + 16 - amount) % 16),
        0x130 => (lane < 63).then_some(lane + 1),
        0x134 => Some((lane + 1) % 64),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + 63) % 64),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(row + amount),
        0x160..=0x16f => Some(lane ^ amount),
        _ => return Err(()),
    })
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_update_dpp(
    old: u32,
    value: u32,
    control: u32,
    rows: u32,
    banks: u32,
    zero_if_missing: u32,
) -> u32 {
    with_lane(|lane| {
        let Ok(source) = dpp_source(lane.index, control as usize) else {
            stop(lane, format!("DPP control {control:#x} has no meaning"));
        };
        let moved = read(lane, value, source.unwrap_or(usize::MAX));
        let enabled = rows >> (lane.index / 16) & banks >> (lane.index / 4 % 4) & 1 == 1;
        let missing = if zero_if_missing != 0 { 0 } else { old };
        if enabled { moved.unwrap_or(missing) } else { old }
    })
}
