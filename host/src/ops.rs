//! Calls the emulator for the spec's ops, and keeps account of their evidence.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, Once};
use std::{ptr, slice};

use lanespec_emulator::{Arg, Error, Evidence, Op};

use crate::abi::{Call, Operand, OperandKind, SHARED_BYTES};
use crate::lane::{Lane, Wait, with_lane};
use crate::stop::stop;

struct Used {
    op: &'static Op,
    target: &'static str,
    warned: bool,
}

static USED: Mutex<BTreeMap<&str, Used>> = Mutex::new(BTreeMap::new());

/// The lane has staged its operands, and finds its result there on return.
#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_wave_op(call: *const Call) {
    with_lane(|lane| lane.wait_for(Wait::Op(call)));
}

#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_lane_op(call: &Call, staging: *mut u8) {
    with_lane(|lane| run(call, slice::from_ref(lane), staging));
}

/// Computes one call for `lanes`, whose operands are at `staging`.
pub fn run(call: &Call, lanes: &[Lane], staging: *mut u8) {
    let op = resolve(call, &lanes[0]);
    let staged = Staged { op, lanes, staging };
    let per_lane =
        call.operands.iter().find(|operand| operand.kind == OperandKind::SourceInEachLane);
    let rows = per_lane.map(|operand| staged.rows(operand));
    let mut arguments: Vec<Arg> = (call.operands.iter().zip(op.params))
        .map(|(operand, param)| match (operand.kind, &rows) {
            (OperandKind::Register, _) => Arg::Register(staged.bytes(operand)),
            (OperandKind::Immediate, _) => Arg::Immediate(operand.value),
            (OperandKind::Uniform, _) => Arg::Register(staged.uniform(operand, param.name)),
            (OperandKind::UniformImmediate, _) => {
                Arg::Immediate(number(staged.uniform(operand, param.name)) as i64)
            }
            // SAFETY, for all three: the range is that of a live allocation. As on a GPU, blocks
            // that race on the same bytes get no promise.
            (OperandKind::SourceInEachLane, Some((span, offsets))) => Arg::LaneMemory(
                unsafe { slice::from_raw_parts(span.start as _, span.len()) },
                &offsets[..lanes.len()],
            ),
            (OperandKind::Destination, _) => {
                let rest = staged.rest_of_allocation(operand, param.name);
                Arg::MemoryMut(unsafe { slice::from_raw_parts_mut(rest.start as _, rest.len()) })
            }
            (OperandKind::Source | OperandKind::SourceInEachLane, _) => {
                let rest = staged.rest_of_allocation(operand, param.name);
                Arg::Memory(unsafe { slice::from_raw_parts(rest.start as _, rest.len()) })
            }
        })
        .collect();
    // SAFETY: the compiler keeps the start of the staging bytes free for the result.
    let result = unsafe { slice::from_raw_parts_mut(staging, lanes.len() * call.result_bytes) };
    if let Err(error) = op.call(&mut arguments, result) {
        staged.stop_for(call, &error);
    }
}

struct Staged<'a> {
    op: &'static Op,
    lanes: &'a [Lane<'a>],
    staging: *mut u8,
}

fn number(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

impl Staged<'_> {
    fn bytes(&self, operand: &Operand) -> &[u8] {
        // SAFETY: the compiler checked that each operand lies within the staging bytes.
        unsafe {
            slice::from_raw_parts(
                self.staging.add(operand.value as usize),
                self.lanes.len() * operand.bytes,
            )
        }
    }

    fn addresses(&self, operand: &Operand) -> impl Iterator<Item = usize> {
        self.bytes(operand).as_chunks().0.iter().map(|bytes| usize::from_le_bytes(*bytes))
    }

    fn uniform(&self, operand: &Operand, name: &str) -> &[u8] {
        let (all, width) = (self.bytes(operand), operand.bytes);
        // Each lane is compared with the one before it, all in one go.
        if all[width..] != all[..all.len() - width] {
            let odd = all.chunks(width).position(|own| *own != all[..width]).unwrap_or(0);
            self.stop(odd, format!("lanes 0 and {odd} must pass the same `{name}`, but differ"));
        }
        &all[..width]
    }

    fn rest_of_allocation(&self, operand: &Operand, name: &str) -> Range<usize> {
        let (address, block) = (number(self.uniform(operand, name)), self.lanes[0].block);
        match block.allocation(address) {
            Some(allocation) => address..allocation.end,
            None => self.stop(0, format!("`{name}`: {}", block.describe_stray(address))),
        }
    }

    /// The memory that the lanes point into, and their offsets. The op may ignore some lanes, so a
    /// stray pointer becomes an offset that the emulator refuses only if it is used.
    fn rows(&self, operand: &Operand) -> (Range<usize>, [usize; 64]) {
        const STRAY: usize = usize::MAX >> 8 << 6;
        let block = self.lanes[0].block;
        let first = self.addresses(operand).next().unwrap_or(0);
        let Some(own) = block.allocation(first) else { self.stop(0, block.describe_stray(first)) };
        let in_own = self.addresses(operand).all(|address| own.contains(&address));
        let span = if in_own || !block.is_shared(first) {
            own
        } else {
            block.shared..block.shared + SHARED_BYTES
        };
        let mut offsets = [0; 64];
        for (offset, address) in offsets.iter_mut().zip(self.addresses(operand)) {
            let is_valid = in_own || span.contains(&address) && block.allocation(address).is_some();
            *offset = if is_valid { address - span.start } else { STRAY };
        }
        (span, offsets)
    }

    #[cold]
    fn stop_for(&self, call: &Call, error: &Error) -> ! {
        let block = self.lanes[0].block;
        let per_lane =
            call.operands.iter().find(|operand| operand.kind == OperandKind::SourceInEachLane);
        let mut addresses =
            per_lane.into_iter().flat_map(|operand| self.addresses(operand).enumerate());
        match (error, addresses.find(|(_, address)| block.allocation(*address).is_none())) {
            (Error::OutOfBounds { .. }, Some((lane, address))) => {
                self.stop(lane, block.describe_stray(address))
            }
            (Error::OutOfBounds { .. }, None) => {
                self.stop(0, format!("the access leaves its allocation: {error}"))
            }
            (Error::CopiesDiffer { lanes: [_, second], .. }, _) => {
                self.stop(*second, error.to_string())
            }
            _ => self.stop(0, error.to_string()),
        }
    }

    fn stop(&self, lane: usize, message: String) -> ! {
        stop(
            self.lanes.get(lane).unwrap_or(&self.lanes[0]),
            format!("`{}`: {message}", self.op.name),
        )
    }
}

#[inline]
fn resolve(call: &Call, lane: &Lane) -> &'static Op {
    // SAFETY: only `look_up` stores here, and it stores a static op.
    unsafe { call.op.load(Ordering::Acquire).cast::<Op>().as_ref() }
        .unwrap_or_else(|| look_up(call, lane))
}

#[cold]
fn look_up(call: &Call, lane: &Lane) -> &'static Op {
    static LISTING: Once = Once::new();
    let (target, name) = (lane.block.grid.module.target.get(), call.name.get());
    let Ok(op) = lanespec_emulator::find(target, name) else {
        stop(
            lane,
            format!(
                "`{name}` was compiled for {target}, but the program was linked for another chip or spec"
            ),
        );
    };
    USED.lock().unwrap().entry(op.name).or_insert(Used { op, target, warned: false });
    if std::env::var_os("LANESPEC_OPS").is_some_and(|value| !value.is_empty() && value != "0") {
        // SAFETY: the function takes no arguments and does not unwind.
        LISTING.call_once(|| _ = unsafe { libc::atexit(list_used_ops) });
    }
    call.op.store(ptr::from_ref(op).cast_mut().cast(), Ordering::Release);
    op
}

/// Comes after each launch, so that the order of the warnings does not depend on the threads.
pub fn warn_of_assumptions() {
    for Used { op, target, warned } in USED.lock().unwrap().values_mut() {
        let assumed = match (op.evidence, op.layout_evidence) {
            (Evidence::Assumed, _) => "arithmetic",
            (_, Evidence::Assumed) => "layout",
            _ => continue,
        };
        if !std::mem::replace(warned, true) {
            eprintln!(
                "lanespec: warning: the {assumed} of `{}` on {target} is only assumed",
                op.name
            );
        }
    }
}

extern "C" fn list_used_ops() {
    for Used { op, target, .. } in USED.lock().unwrap().values() {
        let (arithmetic, layout) = (op.evidence, op.layout_evidence);
        eprintln!(
            "lanespec: used `{}` on {target}: arithmetic {arithmetic}, layout {layout}",
            op.name
        );
    }
}
