// Immediates that Clang accepts on gfx942, and that mean nothing. The argument picks one.
#include "check.h"

using float4v = float __attribute__((ext_vector_type(4)));

template <int cbsz, int abid> __global__ void broadcast(float4v *out) {
  out[threadIdx.x] = __builtin_amdgcn_mfma_f32_16x16x32_fp8_fp8(1, 1, float4v{}, cbsz, abid, 0);
}

int main(int, char **argv) {
  auto picked = [=](const char *name) { return !strcmp(argv[1], name); };
  if (picked("undefined_immediate"))
    broadcast<0, 1><<<1, 64>>>(managed<float4v>(64));
  if (picked("immediate_out_of_range"))
    broadcast<9, 0><<<1, 64>>>(managed<float4v>(64));
}
