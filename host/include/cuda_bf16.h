#pragma once

#include <cuda_fp16.h>

#define __one __nv_bfloat16
#define __two __nv_bfloat162
#define __native __bf16
#define __name(before, after) before##bfloat16##after
#include <lanespec/small_float.h>

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

LANESPEC_BOTH __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 a) { return {a, a}; }
