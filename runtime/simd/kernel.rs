//! The loop around a generated step. A lane is a column of the result.

use super::portable::Portable;
use super::{LaneWork, Lanes, PORTABLE_LANES, Path, on_intrinsics};
use std::marker::PhantomData;

/// Rows take turns, so that the CPU can overlap their chains.
const ROWS_AT_ONCE: usize = 16;

/// A step, lowered to vector operations. Each function gives the new accumulators, and a mask of
/// the lanes for which they are not to be trusted.
pub trait Program {
    const BLOCK: usize;
    /// Whether operands can be outside the window. If not, `wide` is seldom needed.
    const MEETS_EXTREMES: bool;
    /// The k whose exponents share a word.
    const PAIRS: &'static [[usize; 2]];

    /// For operands inside the window.
    fn narrow<S: Lanes>(s: S, x: Block, c: S::V) -> (S::V, S::V);
    /// For any finite values.
    fn wide<S: Lanes>(s: S, x: Block, c: S::V) -> (S::V, S::V);
}

/// What a step does to an operand before it uses it, which is done once instead.
#[derive(Clone, Copy, Debug)]
pub struct Prepare {
    pub flush: bool,
    /// The exponent of the subnormals.
    pub emin: i32,
}

/// One block of a row of A, and of a strip of B: `f32` values, and exponents in pairs of `i16`.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    a: &'a [u32],
    b: &'a [u32],
    a_exponents: &'a [u32],
    b_exponents: &'a [u32],
    /// The width of the strip, and the first lane to work on.
    lanes: usize,
    lane: usize,
}

impl Block<'_> {
    #[inline(always)]
    pub fn a<S: Lanes>(self, s: S, k: usize) -> S::V {
        s.splat(self.a[k] as i32)
    }

    #[inline(always)]
    pub fn b<S: Lanes>(self, s: S, k: usize) -> S::V {
        s.load(from(self.b, k * self.lanes + self.lane))
    }

    /// The exponents of a pair of products.
    #[inline(always)]
    pub fn exponents<S: Lanes>(self, s: S, pair: usize) -> S::V {
        s.add_pairs(
            s.splat(self.a_exponents[pair] as i32),
            s.load(from(self.b_exponents, pair * self.lanes + self.lane)),
        )
    }
}

/// Not `inline(always)`, so that it is simplified once before its thousands of uses take it in.
#[inline]
fn from(words: &[u32], start: usize) -> &[u32] {
    &words[start..]
}

/// Some rows of A against one strip of B, through every block.
pub struct Strip<'a> {
    /// As a [`Block`] has them, but all blocks of a row, row after row.
    pub a: &'a [u32],
    pub a_exponents: &'a [u32],
    pub b: &'a [u32],
    pub b_exponents: &'a [u32],
    pub lanes: usize,
    /// A vector for each row.
    pub totals: &'a mut [u32],
    pub untrusted: &'a mut [u32],
}

/// A [`Program`], compiled for every path.
#[derive(Debug)]
pub struct Kernel {
    pub pairs: &'static [[usize; 2]],
    pub prepare: [Prepare; 2],
    pub narrow: fn(Path, Strip),
    pub wide: fn(Path, Strip),
}

impl Kernel {
    /// Takes the fields of a [`Prepare`], each for A and for B.
    pub const fn of<P: Program>(flush: [bool; 2], emin: [i32; 2]) -> Self {
        let wide = const { if P::MEETS_EXTREMES { on_vectors::<P, true> as fn(Path, Strip) } else { on_lanes::<P> } };
        let prepare = [
            Prepare { flush: flush[0], emin: emin[0] },
            Prepare { flush: flush[1], emin: emin[1] },
        ];
        Self { pairs: P::PAIRS, prepare, narrow: on_vectors::<P, false>, wide }
    }
}

/// The kernel on a path's own vectors.
fn on_vectors<P: Program, const WIDE: bool>(path: Path, strip: Strip) {
    if let Some(Fold(strip, _)) = on_intrinsics(path, Fold::<P, WIDE>(strip, PhantomData)) {
        fold::<P, _, WIDE>(Portable::<1>, strip, PORTABLE_LANES);
    }
}

/// The kernel one lane at a time, which is far less to compile.
fn on_lanes<P: Program>(_: Path, strip: Strip) {
    let lanes = strip.lanes;
    fold::<P, _, true>(Portable::<1>, strip, lanes);
}

struct Fold<'a, P, const WIDE: bool>(Strip<'a>, PhantomData<P>);

impl<P: Program, const WIDE: bool> LaneWork for Fold<'_, P, WIDE> {
    #[inline(always)]
    fn run<S: Lanes>(self, s: S) {
        fold::<P, S, WIDE>(s, self.0, S::N);
    }
}

/// With vectors narrower than the strip, the innermost loop is left for the compiler to vectorise.
#[inline(always)]
fn fold<P: Program, S: Lanes, const WIDE: bool>(s: S, strip: Strip, lanes: usize) {
    let Strip { a, a_exponents, b, b_exponents, totals, untrusted, .. } = strip;
    let (blocks, pairs, rows) = (b.len() / (P::BLOCK * lanes), P::PAIRS.len(), totals.len() / lanes);
    for first in (0..rows).step_by(ROWS_AT_ONCE) {
        for block in 0..blocks {
            let b = &b[block * P::BLOCK * lanes..][..P::BLOCK * lanes];
            let b_exponents = &b_exponents[block * pairs * lanes..][..pairs * lanes];
            for row in first..rows.min(first + ROWS_AT_ONCE) {
                let at = row * blocks + block;
                let (a, a_exponents) = (&a[at * P::BLOCK..][..P::BLOCK], &a_exponents[at * pairs..][..pairs]);
                let (totals, untrusted) = (&mut totals[row * lanes..][..lanes], &mut untrusted[row * lanes..][..lanes]);
                for lane in (0..lanes / S::N).map(|vector| vector * S::N) {
                    let (x, c) = (Block { a, b, a_exponents, b_exponents, lanes, lane }, s.load(&totals[lane..]));
                    let (next, doubt) = if WIDE { P::wide(s, x, c) } else { P::narrow(s, x, c) };
                    s.store(next, &mut totals[lane..]);
                    s.store(s.or(doubt, s.load(&untrusted[lane..])), &mut untrusted[lane..]);
                }
            }
        }
    }
}
