//! Thirteen x86 instructions, emulated from their description in `spec/`.

include!(concat!(env!("OUT_DIR"), "/emulator/module.rs"));
