// Atomic operations. Blocks take turns at them, so even a sum of floats is the same on every run.
#pragma once

#define LANESPEC_ATOMIC(name, builtin, T)                                                          \
  LANESPEC_DEVICE T name(T *address, T value) { return builtin(address, value, __ATOMIC_RELAXED); }

// Each also comes for the scope of a block and of the system, which are no different here.
#define LANESPEC_SCOPES(name, builtin, T)                                                          \
  LANESPEC_ATOMIC(name, builtin, T)                                                                \
  LANESPEC_ATOMIC(name##_block, builtin, T)                                                        \
  LANESPEC_ATOMIC(name##_system, builtin, T)

#define LANESPEC_ARITHMETIC(T)                                                                     \
  LANESPEC_SCOPES(atomicAdd, __atomic_fetch_add, T)                                                \
  LANESPEC_SCOPES(atomicSub, __atomic_fetch_sub, T)

#define LANESPEC_ORDERED(T)                                                                        \
  LANESPEC_SCOPES(atomicMin, __atomic_fetch_min, T)                                                \
  LANESPEC_SCOPES(atomicMax, __atomic_fetch_max, T)

#define LANESPEC_SWAPS(T)                                                                          \
  LANESPEC_DEVICE T atomicExch(T *address, T value) {                                              \
    __atomic_exchange(address, &value, &value, __ATOMIC_RELAXED);                                  \
    return value;                                                                                  \
  }                                                                                                \
  LANESPEC_DEVICE T atomicCAS(T *address, T expected, T value) {                                   \
    __atomic_compare_exchange(address, &expected, &value, false, __ATOMIC_RELAXED,                 \
                              __ATOMIC_RELAXED);                                                   \
    return expected;                                                                               \
  }

#define LANESPEC_INTEGER(T)                                                                        \
  LANESPEC_ARITHMETIC(T)                                                                           \
  LANESPEC_ORDERED(T)                                                                              \
  LANESPEC_SWAPS(T)                                                                                \
  LANESPEC_SCOPES(atomicAnd, __atomic_fetch_and, T)                                                \
  LANESPEC_SCOPES(atomicOr, __atomic_fetch_or, T)                                                  \
  LANESPEC_SCOPES(atomicXor, __atomic_fetch_xor, T)

LANESPEC_INTEGER(int)
LANESPEC_INTEGER(unsigned)
LANESPEC_INTEGER(unsigned long)
LANESPEC_INTEGER(long long)
LANESPEC_INTEGER(unsigned long long)
LANESPEC_ARITHMETIC(float)
LANESPEC_ARITHMETIC(double)
LANESPEC_SWAPS(float)
LANESPEC_SWAPS(unsigned short)
// CUDA lacks these, and programs for it define their own.
#ifdef __HIP__
LANESPEC_SWAPS(double)
LANESPEC_ORDERED(float)
LANESPEC_ORDERED(double)
LANESPEC_ATOMIC(unsafeAtomicAdd, __atomic_fetch_add, float)
LANESPEC_ATOMIC(unsafeAtomicAdd, __atomic_fetch_add, double)
#endif

#undef LANESPEC_INTEGER
#undef LANESPEC_SWAPS
#undef LANESPEC_ORDERED
#undef LANESPEC_ARITHMETIC
#undef LANESPEC_SCOPES
#undef LANESPEC_ATOMIC
