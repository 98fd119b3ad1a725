#pragma once

#include <hip/hip_runtime.h>

#define __one __hip_bfloat16
#define __two __hip_bfloat162
#define __native __bf16
#define __name(before, after) before##bfloat16##after
#include <lanespec/small_float.h>

LANESPEC_BOTH __hip_bfloat162 __bfloat162bfloat162(__hip_bfloat16 a) { return {a, a}; }
