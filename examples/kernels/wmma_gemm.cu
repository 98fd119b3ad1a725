// An f16 GEMM with nvcuda::wmma.
//
//     lanespec cc --offload-arch=sm_80 wmma_gemm.cu -o gemm && ./gemm
#include "gemm.h"

#include <mma.h>

using namespace nvcuda::wmma;

// Each of four warps computes a quarter of the tile, as two by two fragments.
__global__ void __launch_bounds__(128) gemm(const half *a, const half *b, float *d, int size) {
  int warp = threadIdx.x / warpSize;
  int top = blockIdx.y * TILE + 32 * (warp / 2), left = blockIdx.x * TILE + 32 * (warp % 2);

  fragment<matrix_a, 16, 16, 16, half, row_major> from_a[2];
  fragment<matrix_b, 16, 16, 16, half, col_major> from_b[2];
  fragment<accumulator, 16, 16, 16, float> sums[4];
  for (auto &sum : sums)
    fill_fragment(sum, 0.0f);

  for (int k = 0; k < size; k += 16) {
    for (int part = 0; part < 2; part++) {
      load_matrix_sync(from_a[part], &a[(top + 16 * part) * size + k], size);
      load_matrix_sync(from_b[part], &b[(left + 16 * part) * size + k], size);
    }
    for (int part = 0; part < 4; part++)
      mma_sync(sums[part], from_a[part / 2], from_b[part % 2], sums[part]);
  }

  for (int part = 0; part < 4; part++) {
    float *corner = &d[(top + 16 * (part / 2)) * size + left + 16 * (part % 2)];
    store_matrix_sync(corner, sums[part], size, mem_row_major);
  }
}

int main(int argc, char **argv) { return run_gemm(argc, argv, gemm, 128, 10); }
