//! Holds the generated emulator against the real instructions of this CPU.

#[path = "../../../tests/common/skip.rs"]
mod common;

#[test]
fn the_emulator_gives_the_bits_of_this_cpu() {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("f16c") {
        // SAFETY: the CPU has the feature that the function is compiled for.
        return unsafe { real::compare_all() };
    }
    common::skip("this is not an x86-64 CPU with F16C");
}

#[cfg(target_arch = "x86_64")]
mod real {
    use bytemuck::cast;
    use lanespec_x86::emulator::{self, ivybridge};
    use oorandom::Rand32;
    use std::arch::x86_64::*;

    const ROUNDS: usize = 100_000;

    /// Random bytes, or bytes that make extremes, ties, and floats near the ends of a half's range.
    fn register(random: &mut Rand32) -> [u8; 16] {
        const EDGES: [u8; 12] = [0, 0, 0, 1, 0x10, 0x33, 0x38, 0x47, 0x7f, 0x80, 0x80, 0xff];
        let share_of_edges = random.rand_range(0..3);
        std::array::from_fn(|_| match random.rand_range(0..2) < share_of_edges {
            true => EDGES[random.rand_range(0..EDGES.len() as u32) as usize],
            false => random.rand_u32() as u8,
        })
    }

    #[target_feature(enable = "f16c")]
    pub fn compare_all() {
        let (mut random, mut compared) = (Rand32::new(1), std::collections::BTreeSet::new());
        for _ in 0..ROUNDS {
            let (a, b) = (register(&mut random), register(&mut random));
            let mut compare = |name, emulated: [u8; 16], real: __m128i| {
                assert_eq!(emulated, cast::<_, [u8; 16]>(real), "{name} of {a:02x?} and {b:02x?}");
                compared.insert(name);
            };
            macro_rules! binary {
                ($($op:ident = $intrinsic:ident,)*) => {$(
                    let emulated = ivybridge::$op(cast(a), cast(b)).unwrap();
                    compare(stringify!($op), cast(emulated), $intrinsic(cast(a), cast(b)));
                )*};
            }
            binary! {
                pmaddubsw = _mm_maddubs_epi16,
                pmaddwd = _mm_madd_epi16,
                pshufb = _mm_shuffle_epi8,
                psadbw = _mm_sad_epu8,
                pmulhrsw = _mm_mulhrs_epi16,
                packsswb = _mm_packs_epi16,
                packuswb = _mm_packus_epi16,
                packssdw = _mm_packs_epi32,
                packusdw = _mm_packus_epi32,
                psignb = _mm_sign_epi8,
                psignw = _mm_sign_epi16,
                psignd = _mm_sign_epi32,
            }
            let x = cast(a);
            let halves = [
                _mm_cvtps_ph::<0>(x),
                _mm_cvtps_ph::<1>(x),
                _mm_cvtps_ph::<2>(x),
                _mm_cvtps_ph::<3>(x),
            ];
            for (mode, real) in (0..).zip(halves) {
                compare("vcvtps2ph", cast(ivybridge::vcvtps2ph(cast(a), mode).unwrap()), real);
            }
        }
        assert_eq!(compared, emulator::TARGETS[0].ops().map(|op| op.name).collect());
    }
}
