//! Layouts that are known only as published rules, with no map to compare. The rules are restated
//! here from the element to its place, the other way round from most of the spec's formulas.

use crate::{common, op, read};
use itertools::{Itertools, iproduct};
use lanespec::model::Layout;
use lanespec::places::Placement;

fn layout(name: &str, chip: &str, operand: &str, immediates: &[String]) -> &'static Layout {
    let (instance, setting) = op(name, chip, None, immediates);
    Placement::named(instance, &setting, Some(operand)).expect(name).layout
}

/// Requires that `rule` gives the lane and the slot of every element, from its block, row and column.
#[track_caller]
fn assert_rule(layout: &Layout, rule: impl Fn([usize; 3]) -> (usize, usize)) {
    for (index, place) in layout.entries() {
        let element = layout.shape.coordinates(index);
        assert_eq!((place.lane as usize, place.slot as usize), rule(element), "{element:?}");
    }
}

/// Requires a cell such as `e0 l4 l3 l2 ; e1 l1 l0`: the row's bits, then the column's.
#[track_caller]
fn assert_bits(layout: &Layout, cell: &str) {
    let (row_bits, col_bits) = cell.split_once(';').expect("a row and a column");
    assert_rule(layout, |[_, row, col]| {
        let (mut lane, mut slot) = (0, 0);
        for (value, names) in [(row, row_bits), (col, col_bits)] {
            for (position, name) in names.split_whitespace().rev().enumerate() {
                let bit = (value >> position & 1) << name[1..].parse::<usize>().expect("a bit");
                *if name.starts_with('l') { &mut lane } else { &mut slot } |= bit;
            }
        }
        (lane, slot)
    });
}

#[test]
fn integer_and_tf32_wmma_follow_the_traced_table() {
    let Some(path) = common::shared("vectors/more-ops.md") else { return };
    let text = read(&path);
    let builtins = [
        "__imma_m16n16k16_mma_s8",
        "__imma_m32n8k16_mma_s8",
        "__imma_m8n32k16_mma_s8",
        "__mma_tf32_m16n16k8_mma_f32",
    ];
    for operand in ["A", "B"] {
        let row = text.lines().find_map(|line| line.strip_prefix(&format!("| {operand} |")));
        for (name, cell) in builtins.iter().zip_eq(row.expect("the table").split_terminator('|')) {
            assert_bits(layout(name, "sm_80", operand, &[]), cell);
        }
    }
}

#[test]
fn the_wide_integer_accumulator_changed_with_ampere() {
    let c = |chip| layout("__imma_m8n32k16_mma_s8", chip, "C", &[]);
    assert_bits(c("sm_72"), "l4 l3 l2 ; e2 e1 l1 l0 e0");
    assert_bits(c("sm_75"), "l4 l3 l2 ; e2 e1 l1 l0 e0");
    assert_bits(c("sm_80"), "l1 l0 e0 ; e2 e1 l4 l3 l2");
}

#[test]
fn sparse_metadata_is_in_the_selected_lanes() {
    let forms = [("16", "f32.f32", 1), ("32", "bf16", 2), ("8", "tf32", 1), ("16", "tf32", 2)];
    let narrow = [("32", "s8", 2), ("64", "s8", 4), ("64", "s4", 2), ("128", "s4", 4)];
    for (position, (depth, types, lanes)) in forms.into_iter().chain(narrow).enumerate() {
        let name = format!("llvm.nvvm.mma.sp.m16n8k{depth}.row.col.{types}");
        for selector in 0..4 / lanes {
            let index = layout(&name, "sm_80", "IDX", &[format!("selector={selector}")]);
            assert_rule(index, |[_, i, q]| match 4 * (i % 8) + selector * lanes {
                first if position < forms.len() => (first + q / 4, 4 * (i / 8) + q % 4),
                first => (first + i / 8 + 2 * (q / 8), q % 8),
            });
        }
    }
}

#[test]
fn block_scales_are_where_their_selectors_point() {
    let name = "llvm.nvvm.mma.block.scale.m16n8k64.row.col.mxf4.f32.e2m1.e2m1.f32.ue8m0";
    for (byte, thread) in iproduct!([0, 2], 0..4) {
        let of = |side| [format!("byte_{side}={byte}"), format!("thread_{side}={thread}")];
        let of_b = layout(name, "sm_120a", "SCALE_B", &of("b"));
        assert_rule(of_b, |[_, q, j]| (4 * j + thread, byte + q));
        if thread < 2 {
            let of_a = layout(name, "sm_120a", "SCALE_A", &of("a"));
            assert_rule(of_a, |[_, i, q]| (4 * (i % 8) + 2 * thread + i / 8, byte + q));
        }
    }
}

#[test]
fn ldmatrix_deals_out_bytes() {
    let loaded =
        |form| layout(&format!("llvm.nvvm.ldmatrix.sync.aligned.{form}"), "sm_100a", "D", &[]);
    assert_rule(loaded("m8n16.x4.b8x16.b6x16_p32"), |[m, g, k]| (4 * g + k / 4, 4 * m + k % 4));
    assert_rule(loaded("m16n16.x2.trans.b8"), |[m, row, k]| {
        (4 * (k % 8) + row / 4, 4 * (2 * m + k / 8) + row % 4)
    });
}

#[test]
fn gfx1250_alternates_between_the_halves_of_the_wave() {
    let forms =
        [("16x16x4_f32", 2), ("16x16x32_f16", 8), ("16x16x128_fp8_bf8", 16), ("32x16x128_f4", 32)];
    for (form, r) in forms {
        let of = |operand| layout(&format!("wmma_f32_{form}"), "gfx1250", operand, &[]);
        let place = |i: usize, k: usize| {
            (i % 16 + 16 * (k / r % 2), 64 * (i / 16) + r * (k / (2 * r)) + k % r)
        };
        assert_rule(of("A"), |[_, i, k]| place(i, k));
        assert_rule(of("B"), |[_, k, j]| place(j, k));
        assert_rule(of("D"), |[_, i, j]| (j + 16 * (i / 8 % 2), 8 * (i / 16) + i % 8));
    }
}

#[test]
fn gfx1250_pairs_sparse_slots_and_their_indices() {
    for (form, n) in [("16x16x64_f16", 16), ("16x16x128_fp8_fp8", 32)] {
        let of = |operand| layout(&format!("swmmac_f32_{form}"), "gfx1250", operand, &[]);
        let (a, b, index) = (of("A"), of("B"), of("IDX"));
        let place = |layout: &Layout, row, col| {
            let place = layout.places(layout.shape.index([0, row, col])).next().expect("a place");
            (place.lane as usize, place.slot as usize)
        };
        for (i, stored) in iproduct!(0..16, 0..a.shape.cols) {
            let (lane, e) = place(a, i, stored);
            let (h, group) = (lane / 16, stored / 2);
            assert_eq!(place(b, 4 * group, 0), (16 * h, 4 * (e / 2)));
            let (holder, nibble) = place(index, i, group);
            let field = 2 * nibble + stored % 2;
            assert_eq!((holder, field), (i + 16 * (e / (n / 2)), h * n / 2 + e % (n / 2)));
        }
    }
}
