//! The generated emulator, judged by the vectors and by the interpreter.

mod agreement;
#[path = "../../common/mod.rs"]
mod common;
mod convert;
mod interface;
mod matmul;
mod vectors;

use lanespec::check::{Selection, check};
use lanespec::eval::Argument;
use lanespec::model::Catalogue;
use lanespec_emulator::{Arg, Error, Op, Path};
use std::sync::LazyLock;

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    let sources =
        lanespec::load::spec(&[common::root().join("spec")]).expect("the spec is readable");
    check(&sources, &Selection::default()).expect("the spec has no errors")
});

/// The paths that this CPU can take.
fn paths() -> impl Iterator<Item = Path> {
    Path::ALL.into_iter().filter(|path| path.is_available())
}

/// Calls the emulator with the interpreter's arguments.
fn emulate(op: &Op, arguments: &mut [Argument]) -> Result<Vec<u8>, Error> {
    let args = arguments.iter_mut().map(|argument| match argument {
        Argument::Register(bytes) => Arg::Register(bytes),
        Argument::Immediate(code) => Arg::Immediate(*code),
        Argument::Memory { bytes, lane_offsets } => match lane_offsets.is_empty() {
            true => Arg::MemoryMut(bytes),
            false => Arg::LaneMemory(bytes, lane_offsets),
        },
    });
    let mut out = vec![0xaa; op.result.map_or(0, |result| result.bytes())];
    op.call(&mut args.collect::<Vec<_>>(), &mut out).map(|()| out)
}
