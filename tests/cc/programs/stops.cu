// Faults that stop a run on sm_80. The argument picks one.
#include "check.h"

#include <cuda_pipeline.h>
#include <mma.h>

using namespace nvcuda::wmma;

__global__ void load(const half *from, half *out, int stride, int skew) {
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  load_matrix_sync(a, from + skew * (threadIdx.x == 9), stride);
  out[threadIdx.x] = a.x[0];
}

__global__ void store_past_shared(float *out) {
  __shared__ __align__(32) float tile[15 * 16], neighbour[256];
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 1.0f);
  store_matrix_sync(neighbour, sum, 16, mem_row_major);
  store_matrix_sync(tile, sum, 16, mem_row_major);
  out[threadIdx.x] = tile[threadIdx.x] + neighbour[threadIdx.x];
}

__global__ void row_past_shared(unsigned *out) {
  __shared__ int4 rows[15];
  unsigned address = __cvta_generic_to_shared(rows + threadIdx.x), low, high;
  // One matrix takes its rows from eight lanes, so the other addresses do not matter.
  asm volatile("ldmatrix.sync.aligned.x1.m8n8.shared.b16 {%0}, [%1];" : "=r"(*out) : "r"(address));
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
               : "=r"(low), "=r"(high)
               : "r"(address));
}

__global__ void copy_past_global(const half *from) {
  __shared__ int4 rows[64];
  __pipeline_memcpy_async(rows + threadIdx.x, from + 8 * threadIdx.x, 16);
}

__global__ void shuffle_without_some(int *out) {
  if (threadIdx.x < 8)
    *out = __shfl_sync(0xffff, 1, 0);
  __syncthreads();
}

int main(int, char **argv) {
  half *matrix = managed<half>(256), *out = managed<half>(256);
  auto picked = [=](const char *name) { return !strcmp(argv[1], name); };
  if (picked("load_past_global"))
    load<<<1, 32>>>(matrix, out, 32, 0);
  if (picked("pointers_differ"))
    load<<<1, 32>>>(matrix, out, 16, 16);
  if (picked("store_past_shared"))
    store_past_shared<<<1, 32>>>((float *)out);
  if (picked("row_past_shared"))
    row_past_shared<<<1, 32>>>((unsigned *)out);
  if (picked("copy_past_global"))
    copy_past_global<<<1, 64>>>(matrix);
  if (picked("shuffle_without_some"))
    shuffle_without_some<<<1, 32>>>((int *)out);
}
