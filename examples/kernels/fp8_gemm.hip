// An fp8 GEMM. The same source means E4M3 FNUZ on gfx942 and OCP's E4M3 on gfx950.
//
//     lanespec cc --offload-arch=gfx942 fp8_gemm.hip -o gemm && ./gemm
//     lanespec cc --offload-arch=gfx950 fp8_gemm.hip -o gemm && ./gemm
#include "gemm.h"

using float4v = float __attribute__((ext_vector_type(4)));

struct fp8 {
  unsigned char bits;
  __device__ explicit fp8(float x) : bits(__builtin_amdgcn_cvt_pk_fp8_f32(x, x, 0, false)) {}
};

// Each of four waves computes 16 rows of the tile, straight from global memory.
__global__ void __launch_bounds__(256) gemm(const fp8 *a, const fp8 *b, float *d, int size) {
  int lane = threadIdx.x % 64, line = lane % 16, group = lane / 16;
  int top = blockIdx.y * TILE + 16 * (threadIdx.x / 64), left = blockIdx.x * TILE;

  float4v sums[TILE / 16] = {};
  for (int start = 0; start < size; start += 32) {
    int k = start + 8 * group;
    long from_a = *(const long *)&a[(top + line) * size + k];
    for (int part = 0; part < TILE / 16; part++) {
      long from_b = *(const long *)&b[(left + 16 * part + line) * size + k];
      sums[part] = __builtin_amdgcn_mfma_f32_16x16x32_fp8_fp8(from_a, from_b, sums[part], 0, 0, 0);
    }
  }

  for (int part = 0; part < TILE / 16; part++)
    for (int slot = 0; slot < 4; slot++)
      d[(top + 4 * group + slot) * size + left + 16 * part + line] = sums[part][slot];
}

int main(int argc, char **argv) { return run_gemm(argc, argv, gemm, 256, 3); }
