// __half and __half2, which both vendors spell alike.
#pragma once

#define __one __half
#define __two __half2
#define __native _Float16
#define __name(before, after) before##half##after
#include <lanespec/small_float.h>

typedef __half half;
typedef __half2 half2;

LANESPEC_BOTH __half2 __half2half2(__half a) { return {a, a}; }
