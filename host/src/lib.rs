//! The support library of `lanespec cc`: runs retargeted kernels on the CPU.
//!
//! A lane is a fiber. It runs until it reaches a *meeting*: a matrix op, a barrier, a shuffle or
//! a shared-memory access whose order matters. [`wave`] decides which lanes go on, [`block`] runs
//! the waves of one block on one thread, and [`grid`] deals blocks to all cores.
//!
//! The exported functions are called only by code that `lanespec cc` wrote or by its headers.
//! Those that need a lane must be called from a kernel.

mod abi;
mod amd;
mod async_copy;
mod block;
mod device;
mod grid;
mod lane;
mod launch;
mod memory;
mod nvidia;
mod ops;
mod stop;
mod wave;
