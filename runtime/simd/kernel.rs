//! The loop around a generated step. A lane is a column of the result.

use super::{LaneWork, Lanes, Path, dispatch};
use std::marker::PhantomData;

/// Rows take turns, so that the CPU can overlap their chains.
const ROWS_AT_ONCE: usize = 16;

/// A step, lowered to vector operations. Each function gives the new accumulators, and a mask of
/// the lanes for which they are not to be trusted.
pub trait Program {
    const BLOCK: usize;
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
}

impl Block<'_> {
    #[inline(always)]
    pub fn a<S: Lanes>(self, s: S, k: usize) -> S::V {
        s.splat(self.a[k] as i32)
    }

    #[inline(always)]
    pub fn b<S: Lanes>(self, s: S, k: usize) -> S::V {
        s.load(&self.b[k * S::N..])
    }

    /// The exponents of a pair of products.
    #[inline(always)]
    pub fn exponents<S: Lanes>(self, s: S, pair: usize) -> S::V {
        s.add_pairs(
            s.splat(self.a_exponents[pair] as i32),
            s.load(&self.b_exponents[pair * S::N..]),
        )
    }
}

/// Some rows of A against one strip of B, through every block.
pub struct Strip<'a> {
    /// As a [`Block`] has them, but all blocks of a row, row after row.
    pub a: &'a [u32],
    pub a_exponents: &'a [u32],
    pub b: &'a [u32],
    pub b_exponents: &'a [u32],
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
        let prepare = [
            Prepare { flush: flush[0], emin: emin[0] },
            Prepare { flush: flush[1], emin: emin[1] },
        ];
        Self { pairs: P::PAIRS, prepare, narrow: run::<P, false>, wide: run::<P, true> }
    }
}

fn run<P: Program, const WIDE: bool>(path: Path, strip: Strip) {
    dispatch(path, Fold::<P, WIDE>(strip, PhantomData));
}

struct Fold<'a, P, const WIDE: bool>(Strip<'a>, PhantomData<P>);

impl<P: Program, const WIDE: bool> LaneWork for Fold<'_, P, WIDE> {
    #[inline(always)]
    fn run<S: Lanes>(self, s: S) {
        let Strip { a, a_exponents, b, b_exponents, totals, untrusted } = self.0;
        let (blocks, pairs, group) =
            (b.len() / (P::BLOCK * S::N), P::PAIRS.len(), ROWS_AT_ONCE * S::N);
        for (first, (totals, untrusted)) in
            totals.chunks_mut(group).zip(untrusted.chunks_mut(group)).enumerate()
        {
            for (block, b) in b.chunks_exact(P::BLOCK * S::N).enumerate() {
                let b_exponents = &b_exponents[block * pairs * S::N..][..pairs * S::N];
                let mut at = first * ROWS_AT_ONCE * blocks + block;
                for (total, untrusted) in
                    totals.chunks_exact_mut(S::N).zip(untrusted.chunks_exact_mut(S::N))
                {
                    let x = Block {
                        a: &a[at * P::BLOCK..][..P::BLOCK],
                        b,
                        a_exponents: &a_exponents[at * pairs..][..pairs],
                        b_exponents,
                    };
                    let (next, doubt) = if WIDE {
                        P::wide(s, x, s.load(total))
                    } else {
                        P::narrow(s, x, s.load(total))
                    };
                    s.store(next, total);
                    s.store(s.or(doubt, s.load(untrusted)), untrusted);
                    at += blocks;
                }
            }
        }
    }
}
