//! Ends the program with a message that says where a kernel went wrong.

use std::cell::Cell;
use std::ffi::c_int;
use std::fmt::Display;
use std::sync::{Once, OnceLock};
use std::{mem, ptr};

use crate::lane::{Lane, try_with_lane};

pub fn fail(message: impl Display) -> ! {
    // SAFETY: a null stream means all streams.
    unsafe { libc::fflush(ptr::null_mut()) };
    eprintln!("lanespec: error: {message}");
    // SAFETY: always sound. `exit` would run destructors while other blocks still run.
    unsafe { libc::_exit(1) }
}

/// Of several blocks that go wrong, the first is reported, however the threads are timed.
pub fn stop(lane: &Lane, message: impl Display) -> ! {
    lane.block.take_turn();
    fail(locate(lane, message))
}

pub fn locate(lane: &Lane, message: impl Display) -> String {
    format!("{}: {message}\n  in {}", lane.place().unwrap_or("?"), identify(lane))
}

fn identify(lane: &Lane) -> String {
    let tuple = |[x, y, z]: [u32; 3]| format!("({x}, {y}, {z})");
    format!(
        "kernel `{}`, block {}, thread {}, lane {}",
        lane.block.grid.kernel.name.get(),
        tuple(lane.block.coordinates),
        tuple(lane.thread),
        lane.index
    )
}

static EARLIER_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

/// Turns a wild access or a stack overflow in a kernel into a message.
pub fn report_faults_of_this_thread() {
    const HANDLER_STACK_BYTES: usize = 128 << 10;
    static HANDLER: Once = Once::new();
    thread_local!(static HAS_STACK: Cell<bool> = const { Cell::new(false) });

    // SAFETY: all zeros is a valid `sigaction`, and `on_fault` has a handler's signature.
    HANDLER.call_once(|| unsafe {
        let (mut action, mut earlier): (libc::sigaction, _) = mem::zeroed();
        action.sa_sigaction = on_fault as *const () as usize;
        action.sa_flags = libc::SA_ONSTACK;
        libc::sigaction(libc::SIGSEGV, &action, &mut earlier);
        EARLIER_HANDLER.get_or_init(|| earlier);
    });
    if !HAS_STACK.replace(true) {
        let stack = libc::stack_t {
            ss_sp: vec![0u8; HANDLER_STACK_BYTES].leak().as_mut_ptr().cast(),
            ss_flags: 0,
            ss_size: HANDLER_STACK_BYTES,
        };
        // SAFETY: the stack is never freed.
        unsafe { libc::sigaltstack(&stack, ptr::null_mut()) };
    }
}

extern "C" fn on_fault(signal: c_int) {
    // A kernel's own code holds no lock, so it is safe to allocate and print here.
    try_with_lane(|lane| {
        lane.block.take_turn();
        let after = (lane.place()).map_or(String::new(), |place| format!(", after {place}"));
        let lane = identify(lane);
        fail(format!("illegal memory access or stack overflow{after}\n  in {lane}"))
    });
    // Host code faulted. On return it faults again, and is dealt with as if we were not here.
    if let Some(earlier) = EARLIER_HANDLER.get() {
        // SAFETY: `earlier` came from `sigaction`.
        unsafe { libc::sigaction(signal, earlier, ptr::null_mut()) };
    }
}
