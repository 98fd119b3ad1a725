#pragma once

#include <hip/hip_runtime.h>
#include <lanespec/half.h>
