// The C interface to `cp.async`.
#pragma once

#include <cuda_runtime.h>

LANESPEC_DEVICE void __pipeline_memcpy_async(void *to, const void *from, size_t bytes,
                                             size_t zeros = 0) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(
                   unsigned(__cvta_generic_to_shared(to))),
               "l"(from), "r"(unsigned(bytes)), "r"(unsigned(bytes - zeros))
               : "memory");
}
LANESPEC_DEVICE void __pipeline_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
LANESPEC_DEVICE void __pipeline_wait_prior(size_t groups) {
  asm volatile("cp.async.wait_group %0;" ::"r"(unsigned(groups)) : "memory");
}
