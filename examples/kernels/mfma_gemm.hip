// A tiled f16 GEMM on CDNA's matrix cores.
//
//     lanespec cc --offload-arch=gfx942 mfma_gemm.hip -o gemm && ./gemm
#include "gemm.h"

using half4 = _Float16 __attribute__((ext_vector_type(4)));
using half8 = _Float16 __attribute__((ext_vector_type(8)));
using float16 = float __attribute__((ext_vector_type(16)));

// How much of K a tile holds.
constexpr int DEPTH = 32;

// Four waves share the tiles of A and B, and each computes a 32 x 32 quarter of D's.
__global__ void __launch_bounds__(256)
    gemm(const _Float16 *a, const _Float16 *b, float *d, int size) {
  __shared__ __align__(16) _Float16 tile_a[TILE][DEPTH + 8], tile_b[TILE][DEPTH + 8];
  int lane = threadIdx.x % 64, wave = threadIdx.x / 64;
  int top = 32 * (wave / 2), left = 32 * (wave % 2);
  int line = threadIdx.x / 4, part = 8 * (threadIdx.x % 4);
  a += (blockIdx.y * TILE + line) * size + part;
  b += (blockIdx.x * TILE + line) * size + part;

  float16 sum = {};
  for (int start = 0; start < size; start += DEPTH) {
    *(half8 *)&tile_a[line][part] = *(const half8 *)(a + start);
    *(half8 *)&tile_b[line][part] = *(const half8 *)(b + start);
    __syncthreads();
    for (int k = 0; k < DEPTH; k += 8) {
      half4 from_a = *(half4 *)&tile_a[top + lane % 32][k + 4 * (lane / 32)];
      half4 from_b = *(half4 *)&tile_b[left + lane % 32][k + 4 * (lane / 32)];
      sum = __builtin_amdgcn_mfma_f32_32x32x8f16(from_a, from_b, sum, 0, 0, 0);
    }
    __syncthreads();
  }

  d += (blockIdx.y * TILE + top) * size + blockIdx.x * TILE + left + lane % 32;
  for (int slot = 0; slot < 16; slot++)
    d[(8 * (slot / 4) + 4 * (lane / 32) + slot % 4) * size] = sum[slot];
}

int main(int argc, char **argv) { return run_gemm(argc, argv, gemm, 256, 10); }
