// float4, int2 and their kin, with the vendors' sizes and alignments.
#pragma once

#ifdef __HIP__
// HIP gives them constructors and arithmetic. Programs for CUDA define their own.
#define LANESPEC_OPERATOR(Vector, T, op)                                                           \
  friend LANESPEC_BOTH Vector &operator op##=(Vector &a, Vector b) {                               \
    for (unsigned index = 0; index < sizeof(Vector) / sizeof(T); index++)                          \
      ((T *)&a)[index] op## = ((T *)&b)[index];                                                    \
    return a;                                                                                      \
  }                                                                                                \
  friend LANESPEC_BOTH Vector operator op(Vector a, Vector b) { return a op## = b; }
#define LANESPEC_MEMBERS(Vector, T, parameters, ...)                                               \
  Vector() = default;                                                                              \
  LANESPEC_BOTH constexpr Vector parameters : __VA_ARGS__ {}                                       \
  LANESPEC_BOTH Vector(T value) { \
    for (unsigned index = 0; index < sizeof(Vector) / sizeof(T); index++)                          \
      ((T *)this)[index] = value; \
  }                                                                                                \
  LANESPEC_OPERATOR(Vector, T, +)                                                                  \
  LANESPEC_OPERATOR(Vector, T, -)                                                                  \
  LANESPEC_OPERATOR(Vector, T, *)                                                                  \
  LANESPEC_OPERATOR(Vector, T, /)
#else
#define LANESPEC_MEMBERS(...)
#endif

#define LANESPEC_VECTORS(name, T)                                                                  \
  struct name##1 {                                                                                 \
    T x;                                                                                           \
  };                                                                                               \
  struct alignas(2 * sizeof(T)) name##2 {                                                          \
    T x, y;                                                                                        \
    LANESPEC_MEMBERS(name##2, T, (T x, T y), x(x), y(y))                                           \
  };                                                                                               \
  struct name##3 {                                                                                 \
    T x, y, z;                                                                                     \
    LANESPEC_MEMBERS(name##3, T, (T x, T y, T z), x(x), y(y), z(z))                                \
  };                                                                                               \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 {                                     \
    T x, y, z, w;                                                                                  \
    LANESPEC_MEMBERS(name##4, T, (T x, T y, T z, T w), x(x), y(y), z(z), w(w))                     \
  };                                                                                               \
  LANESPEC_BOTH name##1 make_##name##1(T x) { return {x}; }                                        \
  LANESPEC_BOTH name##2 make_##name##2(T x, T y) { return {x, y}; }                                \
  LANESPEC_BOTH name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                        \
  LANESPEC_BOTH name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

LANESPEC_VECTORS(char, signed char)
LANESPEC_VECTORS(uchar, unsigned char)
LANESPEC_VECTORS(short, short)
LANESPEC_VECTORS(ushort, unsigned short)
LANESPEC_VECTORS(int, int)
LANESPEC_VECTORS(uint, unsigned)
LANESPEC_VECTORS(long, long)
LANESPEC_VECTORS(ulong, unsigned long)
LANESPEC_VECTORS(longlong, long long)
LANESPEC_VECTORS(ulonglong, unsigned long long)
LANESPEC_VECTORS(float, float)
LANESPEC_VECTORS(double, double)

#undef LANESPEC_VECTORS
#undef LANESPEC_MEMBERS
#undef LANESPEC_OPERATOR
