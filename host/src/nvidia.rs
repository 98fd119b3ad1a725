//! NVIDIA's cross-lane instructions, each among the lanes that its mask names.

use crate::lane::{Lane, Wait, with_lane};
use crate::stop::stop;
use crate::wave::{Exchange, Lanes};

fn exchange<'a>(lane: &'a Lane, mask: u32, value: u64) -> &'a Exchange {
    let named = Lanes(mask.into());
    if !named.contains(lane.index) {
        stop(lane, format!("the lane is not in its own mask {mask:#010x}"));
    }
    lane.exchange(Wait::ExchangeAmong(named), value)
}

/// `mode` counts up, down, butterfly and index. `bounds` holds PTX's clamp and segment mask.
#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_shuffle(mode: u32, mask: u32, value: u32, step: u32, bounds: u32) -> u32 {
    with_lane(|lane| {
        let (index, step) = (lane.index as i32, step as i32 & 31);
        let (clamp, segment) = (bounds as i32 & 31, bounds as i32 >> 8 & 31);
        let bound = index & segment | clamp & !segment;
        let source = match mode {
            0 => Some(index - step).filter(|&source| source >= bound),
            1 => Some(index + step).filter(|&source| source <= bound),
            2 => Some(index ^ step).filter(|&source| source <= bound),
            _ => Some(index & segment | step & !segment).filter(|&source| source <= bound),
        };
        // PTX leaves a read from an absent lane undefined. Reductions make one and discard it.
        let values = exchange(lane, mask, value.into());
        values.value(source.unwrap_or(index) as usize).unwrap_or(0) as u32
    })
}

/// The lanes of `mask` that bring `wanted`.
#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_lanes_with(mask: u32, value: u64, wanted: u64) -> u32 {
    with_lane(|lane| {
        let values = exchange(lane, mask, value);
        values.lanes_where(|value| value == wanted).0 as u32
    })
}

/// `operation` counts add, min, max, unsigned min, unsigned max, and, or and xor.
#[unsafe(no_mangle)]
extern "C" fn lanespec_cc_reduce(operation: u32, value: u32, mask: u32) -> u32 {
    with_lane(|lane| {
        let exchange = exchange(lane, mask, value.into());
        let values = (exchange.lanes().iter()).filter_map(|index| exchange.value(index));
        let join = |a: u32, b: u32| match operation {
            0 => a.wrapping_add(b),
            1 => a.cast_signed().min(b.cast_signed()).cast_unsigned(),
            2 => a.cast_signed().max(b.cast_signed()).cast_unsigned(),
            3 => a.min(b),
            4 => a.max(b),
            5 => a & b,
            6 => a | b,
            _ => a ^ b,
        };
        (values.map(|value| value as u32).reduce(join)).unwrap_or(value)
    })
}
