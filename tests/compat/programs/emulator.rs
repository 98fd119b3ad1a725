//! Frozen: the Rust interfaces as they were released. Add to this file, but change nothing.
//!
//! tests/emulator compiles it, and its build script passes ops.lane to `lanespec::build::emulator`.
//! Layouts are those of AMD's CDNA 3 manual and of PTX; the other values are plain arithmetic.

use lanespec_emulator::convert::{self, Overflow, Visitor};
use lanespec_emulator::formats::{self, Bf16, E4m3, E4m3fnuz, F16};
use lanespec_emulator::{
    Arg, Element, Error, Evidence, FloatFormat, Form, Kind, Layout, Op, Operand, Param, Path,
    Place, Shape, Stored, TARGETS, Target, View, find, gfx942, matmul, matmul_into, sm_80, target,
};

#[test]
fn a_build_script_makes_an_emulator() {
    fn is_error<E: std::error::Error + Send + Sync + 'static>(_: fn() -> Result<(), E>) {}
    is_error::<lanespec::build::Error>(|| lanespec::build::emulator(["spec"]));
    is_error(|| lanespec::build::emulator(vec![std::path::PathBuf::from("ops.lane")]));

    // |1 - 4| + |2 - 2| + |255 - 0| + |0 - 10| + 1000
    assert_eq!(crate::emulator::gfx942::frozen_sad(0x00ff_0201, 0x0a00_0204, 1000), Ok(1268));
    assert_eq!(crate::emulator::find("gfx942", "v_sad_u8").unwrap().name, "frozen_sad");
}

#[test]
fn typed_calls() -> Result<(), Error> {
    assert_eq!(gfx942::udot4(0x0102_0304, 0x0101_0101, 100, false)?, 110);

    let op: &'static Op = gfx942::MFMA_F32_16X16X32_FP8_FP8;
    let a: [i64; 64] = op.pack("a", &[E4m3fnuz::from_f32(1.0); 16 * 32], &[])?;
    let b = op.pack("b", &[E4m3fnuz::from_f64(2.0); 32 * 16], &[("blgp", 0)])?;
    let c: [[f32; 4]; 64] = op.pack("c", &[0.5_f32; 16 * 16], &[])?;
    let d = gfx942::mfma_f32_16x16x32_fp8_fp8(&a, &b, &c, 0, 0, 0)?;
    assert_eq!(op.unpack::<f32, _>("d", &d, &[])?, [64.5; 16 * 16]);

    let mut bytes = [0; 512];
    op.pack_into("a", &[0x40_u8; 16 * 32], &[], &mut bytes)?;
    assert_eq!(bytes, [0x40; 512]);

    let memory: [f32; 256] = std::array::from_fn(|index| index as f32);
    let mut copy = [0.0; 256];
    let fragment: [[f32; 8]; 32] = sm_80::hmma_m16n16k16_ld_c_f32(&memory, 16, 0)?;
    sm_80::hmma_m16n16k16_st_c_f32(&mut copy, &fragment, 16, 1)?;
    assert_eq!([copy[1], copy[16]], [16.0, 1.0]);

    let rows: [u16; 64] = std::array::from_fn(|index| index as u16);
    let offsets: [usize; 32] = std::array::from_fn(|lane| lane % 8 * 16);
    assert_eq!(sm_80::ldmatrix_m8n8_x1_b16((&rows, &offsets))?[5], [11 << 16 | 10]);
    Ok(())
}

#[test]
fn calls_by_name() -> Result<(), Error> {
    let mut out = [0; 4];
    let (a, b) = (Arg::Register(&[4, 3, 2, 1]), Arg::register(&0x0101_0101_u32));
    find("GFX942", "v_dot4_u32_u8")?
        .call(&mut [a, b, Arg::register(&100), Arg::Immediate(0)], &mut out)?;
    assert_eq!(out, [110, 0, 0, 0]);

    let (load, mut fragment) = (find("sm_80", "__hmma_m16n16k16_ld_c_f32")?, [0; 1024]);
    load.call(
        &mut [Arg::memory(&[1.5_f32; 256]), Arg::register(&16), Arg::Immediate(0)],
        &mut fragment,
    )?;
    let (store, mut memory) = (find("sm_80", "__hmma_m16n16k16_st_c_f32")?, [0.0_f32; 256]);
    let (to, from) = (Arg::memory_mut(&mut memory), Arg::Register(&fragment));
    store.call(&mut [to, from, Arg::register(&16), Arg::Immediate(0)], &mut [])?;
    assert_eq!(memory, [1.5; 256]);
    assert!(matches!(load.params[0].kind, Kind::Pointer(Element::Float("f32", ..))));
    assert!(matches!(store.params[0].kind, Kind::MutPointer(_)) && store.result.is_none());

    let (op, mut out) = (sm_80::LDMATRIX_M8N8_X1_B16, [0; 128]);
    op.call(&mut [Arg::lane_memory(&[0x0707_u16; 8], &[0; 32])], &mut out)?;
    assert!(out == [7; 128] && matches!(op.params[0].kind, Kind::LanePointer(_)));
    assert!(matches!(Arg::memory(&[1_u8]), Arg::Memory([1])));
    assert!(matches!(Arg::memory_mut(&mut [1_u8]), Arg::MemoryMut([1])));
    assert!(matches!(Arg::lane_memory(&[1_u8], &[0]), Arg::LaneMemory([1], [0])));

    let by_column = find("sm_80", "llvm.nvvm.wmma.m16n16k16.load.a.col.stride.f16")?;
    assert_eq!(by_column.immediates(), [("major", 1)]);
    Ok(())
}

#[test]
fn descriptions() -> Result<(), Error> {
    let chip: &'static Target = target("gfx942")?;
    assert!(TARGETS.iter().any(|own| own.name == chip.name));
    let op = chip.find("__builtin_amdgcn_mfma_f32_16x16x4f32")?;
    assert!(chip.ops().any(|own| own.name == op.name) && op.is_wave_op());
    assert_eq!((op.name, op.lanes, op.param("blgp")), ("mfma_f32_16x16x4f32", 64, Some(5)));
    assert!(op.aliases.contains(&"llvm.amdgcn.mfma.f32.16x16x4f32"));
    assert!(op.evidence.min(op.layout_evidence) >= Evidence::Manual);
    assert!([Evidence::None, Evidence::Assumed, Evidence::Model, Evidence::Hardware].is_sorted());
    assert_eq!(Evidence::Hardware.to_string(), "hardware");
    assert!(matches!(
        op.params[3],
        Param { name: "cbsz", kind: Kind::Immediate { min: 0, max: 7 }, .. }
    ));
    assert!(matches!(op.params[0].kind, Kind::Register(Operand { lanes: 64, lane_bytes: 4, .. })));

    let (result, form): (&Operand, &Form) = op.operand("out", &[])?;
    assert_eq!((result.bytes(), result.carrier, form.element), (1024, f32::ELEMENT, f32::ELEMENT));
    let Some(Layout { shape: shape @ Shape { blocks: 1, rows: 16, cols: 16, .. }, .. }) =
        form.layout
    else {
        panic!("{form:?}")
    };
    assert_eq!((form.count, shape.elements()), (256, 256));
    // A[i][k] is in lane 16k + i.
    let is_there = |place: &Place| {
        matches!(place, Place { block: 0, row: 3, col: 2, lane: 35, register: 0, bit: 0, .. })
    };
    assert!(op.places("A", &[])?.iter().any(is_there));
    let nibble = Element::Signed(4);
    assert!((nibble.bits(), nibble.bytes()) == (4, 1) && nibble.accepts(Element::Unsigned(8)));
    Ok(())
}

#[test]
fn errors() {
    let call =
        |cbsz| gfx942::mfma_f32_16x16x32_fp8_fp8(&[0; 64], &[0; 64], &[[0.0; 4]; 64], cbsz, 0, 0);
    assert!(matches!(call(8), Err(Error::Immediate { name: "cbsz", value: 8, min: 0, max: 7 })));
    assert!(matches!(find("gfx942", "nothing"), Err(Error::NotFound(_))));
    assert!(matches!(View::new(&[0_u8; 3], 2, 2), Err(Error::Mismatch(_))));
    let short = sm_80::hmma_m16n16k16_ld_c_f32(&[0.0; 255], 16, 0).unwrap_err();
    assert!(matches!(short, Error::OutOfBounds { operand: _, element: 255, elements: 255 }));
    for error in [
        Error::Undefined { assumption: "cbsz == 0" },
        Error::CopiesDiffer { operand: "a", lanes: [0, 16] },
        Error::NoSemantics,
    ] {
        let error: Box<dyn std::error::Error + Send + Sync> = error.into();
        assert!(!error.to_string().is_empty());
    }
}

#[test]
fn products() -> Result<(), Error> {
    let (op, halves) = (sm_80::HMMA_M16N16K16_MMA_F32F32, [1.0, 2.0, 3.0, 4.0].map(F16::from_f32));
    let (a, c) = (View::new(&halves, 2, 2)?, View::strided(&[0.5_f32], [2, 2], [0, 0])?);
    assert_eq!(matmul::<f32>(op, a, a.transposed(), None, &[])?, [5.0, 11.0, 11.0, 25.0]);
    for path in Path::available() {
        let mut d = [0.0_f32; 4];
        path.run(|| matmul_into(op, a, a, Some(c), &[("satf", 0)], &mut d))??;
        assert_eq!((d, path.run(Path::current)?), ([7.5, 10.5, 15.5, 22.5], path));
    }
    assert!(Path::Scalar.is_available() && Path::Portable.is_available());
    assert!(Path::Avx2.is_available() || !Path::Avx512.is_available());
    Ok(())
}

#[test]
fn formats() -> Result<(), Error> {
    let (mut narrow, mut wide) = ([E4m3(0); 2], [0.0; 2]);
    convert::from_f32(&[1.0, 1000.0], &mut narrow, Overflow::Special)?;
    assert_eq!(narrow, [E4m3(0x38), E4m3(0x7f)]);
    convert::from_f32(&[1.0, 1000.0], &mut narrow, Overflow::Saturate)?;
    convert::to_f32(&narrow, &mut wide)?;
    assert_eq!(wide, [1.0, 448.0]);
    let half = Bf16::from_raw(0x3f00);
    assert_eq!((half.to_f32(), half.to_f64(), half.to_raw()), (0.5, 0.5, 0x3f00));

    struct Names(Vec<String>);
    impl Visitor for Names {
        fn visit<T: FloatFormat>(&mut self) {
            self.0.push(T::ELEMENT.to_string());
        }
    }
    let mut names = Names(Vec::new());
    formats::for_each(&mut names);
    assert!(names.0.contains(&"e2m1".to_owned()));
    Ok(())
}
