//! Write a GPU intrinsic once; get a bit-exact emulator, LLVM tests and headers.
