// An f16 GEMM with gfx11's WMMA.
//
//     lanespec cc --offload-arch=gfx1100 rdna3_gemm.hip -o gemm && ./gemm
#include "gemm.h"

#include <hip/hip_fp16.h>

using half16 = _Float16 __attribute__((ext_vector_type(16)));
using float8 = float __attribute__((ext_vector_type(8)));

__device__ half16 load_line(const __half *from) {
  half16 line;
  for (int k = 0; k < 16; k++)
    line[k] = from[k];
  return line;
}

// Each of four waves computes 16 rows of the tile. Lanes 16 to 31 hold copies of A and B.
__global__ void __launch_bounds__(128) gemm(const __half *a, const __half *b, float *d, int size) {
  int lane = threadIdx.x % 32, line = lane % 16;
  int top = blockIdx.y * TILE + 16 * (threadIdx.x / 32), left = blockIdx.x * TILE;

  float8 sums[TILE / 16] = {};
  for (int k = 0; k < size; k += 16) {
    half16 from_a = load_line(&a[(top + line) * size + k]);
    for (int part = 0; part < TILE / 16; part++) {
      half16 from_b = load_line(&b[(left + 16 * part + line) * size + k]);
      sums[part] = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(from_a, from_b, sums[part]);
    }
  }

  for (int part = 0; part < TILE / 16; part++)
    for (int slot = 0; slot < 8; slot++)
      d[(top + 2 * slot + lane / 16) * size + left + 16 * part + line] = sums[part][slot];
}

int main(int argc, char **argv) { return run_gemm(argc, argv, gemm, 128, 10); }
