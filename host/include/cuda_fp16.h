#pragma once

#include <cuda_runtime.h>
#include <lanespec/half.h>
