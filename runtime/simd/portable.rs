//! The operations as plain loops, which also define what the other paths must give.

use super::Lanes;
use crate::runtime::number::Rounding;
use std::array::from_fn;

#[derive(Clone, Copy)]
pub struct Portable;

type V = [i32; 8];
type W = [f64; 8];

#[inline(always)]
fn float(bits: i32) -> f32 {
    f32::from_bits(bits as u32)
}

#[inline(always)]
fn bits(value: f32) -> i32 {
    value.to_bits() as i32
}

#[inline(always)]
fn pairs(x: i32, y: i32, join: impl Fn(i16, i16) -> i16) -> i32 {
    i32::from(join(x as i16, y as i16) as u16)
        | i32::from(join((x >> 16) as i16, (y >> 16) as i16)) << 16
}

macro_rules! lanewise {
    ($($name:ident($($arg:ident: $ty:ty),*) -> $result:ty = $lane:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($arg: $ty),*) -> $result {
            from_fn(|lane| {
                $(let $arg = $arg[lane];)*
                $lane
            })
        }
    )*};
}

impl Lanes for Portable {
    const N: usize = 8;
    type V = V;
    type W = W;

    lanewise! {
        select(mask: V, then: V, otherwise: V) -> V = if mask < 0 { then } else { otherwise };
        add(x: V, y: V) -> V = x.wrapping_add(y);
        sub(x: V, y: V) -> V = x.wrapping_sub(y);
        mul(x: V, y: V) -> V = x.wrapping_mul(y);
        min(x: V, y: V) -> V = x.min(y);
        max(x: V, y: V) -> V = x.max(y);
        abs(x: V) -> V = x.wrapping_abs();
        and(x: V, y: V) -> V = x & y;
        or(x: V, y: V) -> V = x | y;
        xor(x: V, y: V) -> V = x ^ y;
        and_not(x: V, y: V) -> V = !x & y;
        equal(x: V, y: V) -> V = -i32::from(x == y);
        greater(x: V, y: V) -> V = -i32::from(x > y);
        shift_left(x: V, by: V) -> V = x.unbounded_shl(by as u32);
        shift_right(x: V, by: V) -> V = (x as u32).unbounded_shr(by as u32) as i32;
        shift_signed(x: V, by: V) -> V = x.unbounded_shr(by as u32);
        add_pairs(x: V, y: V) -> V = pairs(x, y, i16::saturating_add);
        max_pairs(x: V, y: V) -> V = pairs(x, y, i16::max);
        dot_pairs(x: V, y: V) -> V = (i32::from(x as i16) * i32::from(y as i16)).wrapping_add((x >> 16) * (y >> 16));
        add_f32(x: V, y: V) -> V = bits(float(x) + float(y));
        mul_f32(x: V, y: V) -> V = bits(float(x) * float(y));
        fma_f32(x: V, y: V, z: V) -> V = bits(float(x).mul_add(float(y), float(z)));
        i32_to_f32(x: V) -> V = bits(x as f32);
        f32_to_i32(x: V) -> V = float(x) as i32;
        f32_to_f64(x: V) -> W = float(x).into();
        i32_to_f64(x: V) -> W = x.into();
        f64_to_f32(x: W) -> V = bits(x as f32);
        f64_to_i32(x: W) -> V = x as i32;
        f64_from_high(x: V) -> W = f64::from_bits((x as u64) << 32);
        f64_to_high(x: W) -> V = (x.to_bits() >> 32) as i32;
        add_f64(x: W, y: W) -> W = x + y;
        sub_f64(x: W, y: W) -> W = x - y;
        mul_f64(x: W, y: W) -> W = x * y;
        and_f64(x: W, y: W) -> W = f64::from_bits(x.to_bits() & y.to_bits());
        or_f64(x: W, y: W) -> W = f64::from_bits(x.to_bits() | y.to_bits());
        grow_negative_f64(x: W, y: W) -> W = if x.is_sign_negative() { f64::from_bits(x.to_bits().wrapping_add(y.to_bits())) } else { x };
        select_f64(mask: V, then: W, otherwise: W) -> W = if mask < 0 { then } else { otherwise };
    }

    #[inline(always)]
    fn splat(self, value: i32) -> V {
        [value; 8]
    }

    #[inline(always)]
    fn splat_f64(self, bits: u64) -> W {
        [f64::from_bits(bits); 8]
    }

    #[inline(always)]
    fn any(self, mask: V) -> bool {
        mask != [0; 8]
    }

    #[inline(always)]
    fn round_f32(self, x: V, rounding: Rounding) -> V {
        self.f64_to_f32(self.round_f64(self.f32_to_f64(x), rounding))
    }

    #[inline(always)]
    fn round_f64(self, x: W, rounding: Rounding) -> W {
        from_fn(|lane| match rounding {
            Rounding::Trunc => x[lane].trunc(),
            Rounding::Floor => x[lane].floor(),
            Rounding::Near => x[lane].round_ties_even(),
        })
    }
}
