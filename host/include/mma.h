// nvcuda::wmma, on Clang's builtins. Fragments hold what the chip's registers hold.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace nvcuda {
namespace wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace precision {
struct tf32;
}

namespace experimental {
namespace precision {
struct s4;
struct u4;
struct b1;
} // namespace precision
enum bmmaBitOp { bmmaBitOpXOR = 1, bmmaBitOpAND = 2 };
enum bmmaAccumulateOp { bmmaAccumulateOpPOPC = 1 };
} // namespace experimental

template <class Use, int m, int n, int k, class T, class Layout = void> struct fragment;

namespace detail {
// `packing` elements share one entry of `x`.
template <class T, int count, int packing = 1> struct alignas(sizeof(T) < 4 ? 4 : sizeof(T)) Registers {
  enum { num_elements = count * packing, num_storage_elements = count };
  typedef T element_type;
  typedef T storage_element_type;
  T x[count];
};

template <class Layout> struct Order {
  enum { value = std::is_same<Layout, col_major>::value };
};

// Converts to whichever pointer a builtin takes.
struct Pointer {
  const void *address;
  template <class T> LANESPEC_DEVICE operator T *() const { return (T *)address; }
};
} // namespace detail

template <class T, int count, int packing, class Value>
LANESPEC_DEVICE void fill_fragment(detail::Registers<T, count, packing> &fragment, Value value) {
  T entry = T(value);
  if constexpr (packing > 1) {
    constexpr unsigned mask = (1u << 32 / packing) - 1;
    entry = T((unsigned(value) & mask) * (~0u / mask));
  }
  for (T &element : fragment.x)
    element = entry;
}

// Rounds to nearest, ties away from zero.
LANESPEC_DEVICE float __float_to_tf32(float x) {
  return __builtin_isfinite(x) ? __uint_as_float((__float_as_uint(x) + 0x1000) & ~0x1fffu) : x;
}

#define LANESPEC_P(address) (detail::Pointer{address})

// `Memory` is what a pointer to the matrix points at. The last arguments are those of Registers.
#define LANESPEC_INPUT(Use, m, n, k, T, Memory, load, ...)                                         \
  template <class Layout>                                                                          \
  struct fragment<Use, m, n, k, T, Layout> : detail::Registers<__VA_ARGS__> {};                    \
  template <class Layout>                                                                          \
  LANESPEC_DEVICE void load_matrix_sync(fragment<Use, m, n, k, T, Layout> &to, const Memory *from, \
                                        unsigned stride) {                                         \
    load(LANESPEC_P(to.x), LANESPEC_P(from), stride, detail::Order<Layout>::value);                \
  }

#define LANESPEC_ACCUMULATOR(m, n, k, T, count, load, store)                                       \
  template <> struct fragment<accumulator, m, n, k, T> : detail::Registers<T, count> {};           \
  LANESPEC_DEVICE void load_matrix_sync(fragment<accumulator, m, n, k, T> &to, const T *from,      \
                                        unsigned stride, layout_t layout) {                        \
    if (layout == mem_row_major)                                                                   \
      load(LANESPEC_P(to.x), LANESPEC_P(from), stride, 0);                                         \
    else                                                                                           \
      load(LANESPEC_P(to.x), LANESPEC_P(from), stride, 1);                                         \
  }                                                                                                \
  LANESPEC_DEVICE void store_matrix_sync(T *to, const fragment<accumulator, m, n, k, T> &from,     \
                                         unsigned stride, layout_t layout) {                       \
    if (layout == mem_row_major)                                                                   \
      store(LANESPEC_P(to), LANESPEC_P(from.x), stride, 0);                                        \
    else                                                                                           \
      store(LANESPEC_P(to), LANESPEC_P(from.x), stride, 1);                                        \
  }

#define LANESPEC_OPERANDS LANESPEC_P(d.x), LANESPEC_P(a.x), LANESPEC_P(b.x), LANESPEC_P(c.x)

// `can_saturate` is 0 where the instruction has no such form.
#define LANESPEC_PRODUCT(m, n, k, T, D, C, can_saturate, mma)                                      \
  template <class LayoutA, class LayoutB>                                                          \
  LANESPEC_DEVICE void mma_sync(fragment<accumulator, m, n, k, D> &d,                              \
                                const fragment<matrix_a, m, n, k, T, LayoutA> &a,                  \
                                const fragment<matrix_b, m, n, k, T, LayoutB> &b,                  \
                                const fragment<accumulator, m, n, k, C> &c, bool saturate = false) { \
    constexpr int layouts = 2 * detail::Order<LayoutA>::value + detail::Order<LayoutB>::value;     \
    if (!saturate)                                                                                 \
      mma(LANESPEC_OPERANDS, layouts, 0);                                                          \
    else if (can_saturate)                                                                         \
      mma(LANESPEC_OPERANDS, layouts, can_saturate);                                               \
    else                                                                                           \
      __trap();                                                                                    \
  }

#define LANESPEC_BYTES(m, n, k, shape, T, suffix)                                                  \
  LANESPEC_INPUT(matrix_a, m, n, k, T, T, __imma_##shape##_ld_a_##suffix, T, m / 2)                \
  LANESPEC_INPUT(matrix_b, m, n, k, T, T, __imma_##shape##_ld_b_##suffix, T, n / 2)                \
  LANESPEC_PRODUCT(m, n, k, T, int, int, 1, __imma_##shape##_mma_##suffix)

#define LANESPEC_SHAPE(m, n, k, shape)                                                             \
  LANESPEC_ACCUMULATOR(m, n, k, __half, 8, __hmma_##shape##_ld_c_f16, __hmma_##shape##_st_c_f16)   \
  LANESPEC_ACCUMULATOR(m, n, k, float, 8, __hmma_##shape##_ld_c_f32, __hmma_##shape##_st_c_f32)    \
  LANESPEC_ACCUMULATOR(m, n, k, int, 8, __imma_##shape##_ld_c, __imma_##shape##_st_c_i32)          \
  LANESPEC_INPUT(matrix_a, m, n, k, __half, __half, __hmma_##shape##_ld_a, __half, 16)             \
  LANESPEC_INPUT(matrix_b, m, n, k, __half, __half, __hmma_##shape##_ld_b, __half, 16)             \
  LANESPEC_PRODUCT(m, n, k, __half, __half, __half, 1, __hmma_##shape##_mma_f16f16)                \
  LANESPEC_PRODUCT(m, n, k, __half, __half, float, 1, __hmma_##shape##_mma_f16f32)                 \
  LANESPEC_PRODUCT(m, n, k, __half, float, __half, 1, __hmma_##shape##_mma_f32f16)                 \
  LANESPEC_PRODUCT(m, n, k, __half, float, float, 1, __hmma_##shape##_mma_f32f32)                  \
  LANESPEC_INPUT(matrix_a, m, n, k, __nv_bfloat16, __nv_bfloat16, __mma_bf16_##shape##_ld_a,       \
                 __nv_bfloat16, m / 2)                                                             \
  LANESPEC_INPUT(matrix_b, m, n, k, __nv_bfloat16, __nv_bfloat16, __mma_bf16_##shape##_ld_b,       \
                 __nv_bfloat16, n / 2)                                                             \
  LANESPEC_PRODUCT(m, n, k, __nv_bfloat16, float, float, 0, __mma_bf16_##shape##_mma_f32)          \
  LANESPEC_BYTES(m, n, k, shape, signed char, s8)                                                  \
  LANESPEC_BYTES(m, n, k, shape, unsigned char, u8)

LANESPEC_SHAPE(16, 16, 16, m16n16k16)
LANESPEC_SHAPE(32, 8, 16, m32n8k16)
LANESPEC_SHAPE(8, 32, 16, m8n32k16)

LANESPEC_ACCUMULATOR(16, 16, 8, float, 8, __mma_tf32_m16n16k8_ld_c, __mma_m16n16k8_st_c_f32)
LANESPEC_INPUT(matrix_a, 16, 16, 8, precision::tf32, float, __mma_tf32_m16n16k8_ld_a, float, 4)
LANESPEC_INPUT(matrix_b, 16, 16, 8, precision::tf32, float, __mma_tf32_m16n16k8_ld_b, float, 4)
LANESPEC_PRODUCT(16, 16, 8, precision::tf32, float, float, 0, __mma_tf32_m16n16k8_mma_f32)

LANESPEC_ACCUMULATOR(8, 8, 4, double, 2, __dmma_m8n8k4_ld_c, __dmma_m8n8k4_st_c_f64)
LANESPEC_INPUT(matrix_a, 8, 8, 4, double, double, __dmma_m8n8k4_ld_a, double, 1)
LANESPEC_INPUT(matrix_b, 8, 8, 4, double, double, __dmma_m8n8k4_ld_b, double, 1)
LANESPEC_PRODUCT(8, 8, 4, double, double, double, 0, __dmma_m8n8k4_mma_f64)

#define LANESPEC_NIBBLES(name, T)                                                                  \
  LANESPEC_INPUT(matrix_a, 8, 8, 32, experimental::precision::name, void,                          \
                 __imma_m8n8k32_ld_a_##name, T, 1, 8)                                              \
  LANESPEC_INPUT(matrix_b, 8, 8, 32, experimental::precision::name, void,                          \
                 __imma_m8n8k32_ld_b_##name, T, 1, 8)                                              \
  LANESPEC_PRODUCT(8, 8, 32, experimental::precision::name, int, int, 1, __imma_m8n8k32_mma_##name)

LANESPEC_ACCUMULATOR(8, 8, 32, int, 2, __imma_m8n8k32_ld_c, __imma_m8n8k32_st_c_i32)
LANESPEC_NIBBLES(s4, int)
LANESPEC_NIBBLES(u4, unsigned)

LANESPEC_ACCUMULATOR(8, 8, 128, int, 2, __bmma_m8n8k128_ld_c, __bmma_m8n8k128_st_c_i32)
LANESPEC_INPUT(matrix_a, 8, 8, 128, experimental::precision::b1, void, __bmma_m8n8k128_ld_a_b1,
               unsigned, 1, 32)
LANESPEC_INPUT(matrix_b, 8, 8, 128, experimental::precision::b1, void, __bmma_m8n8k128_ld_b_b1,
               unsigned, 1, 32)

LANESPEC_DEVICE void
bmma_sync(fragment<accumulator, 8, 8, 128, int> &d,
          const fragment<matrix_a, 8, 8, 128, experimental::precision::b1, row_major> &a,
          const fragment<matrix_b, 8, 8, 128, experimental::precision::b1, col_major> &b,
          const fragment<accumulator, 8, 8, 128, int> &c,
          experimental::bmmaBitOp operation = experimental::bmmaBitOpXOR,
          experimental::bmmaAccumulateOp = experimental::bmmaAccumulateOpPOPC) {
  if (operation == experimental::bmmaBitOpXOR)
    __bmma_m8n8k128_mma_xor_popc_b1(LANESPEC_OPERANDS, 1);
  else
#if __CUDA_ARCH__ >= 800
    __bmma_m8n8k128_mma_and_popc_b1(LANESPEC_OPERANDS, 1);
#else
    __trap();
#endif
}

} // namespace wmma
} // namespace nvcuda
