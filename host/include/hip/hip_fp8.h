// The storage types alone. Kernels convert with the chip's builtins, which are emulated.
#pragma once

#include <hip/hip_runtime.h>

typedef unsigned char __hip_fp8_storage_t;
typedef unsigned short __hip_fp8x2_storage_t;
typedef unsigned int __hip_fp8x4_storage_t;
