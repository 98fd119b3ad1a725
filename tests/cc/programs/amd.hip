// AMD's cross-lane builtins, inline assembly and 32-bit shared pointers.
#include "check.h"

typedef __attribute__((address_space(3))) int *SharedPointer;

struct Cursor {
  SharedPointer at;
  int step;
};

__device__ __attribute__((noinline)) int follow(const Cursor *cursor) {
  return cursor->at[cursor->step];
}

__global__ void cross(int (*out)[64]) {
  __shared__ int cells[64];
  int lane = threadIdx.x, kept = lane;
  out[0][lane] = __builtin_amdgcn_readfirstlane(lane + 4) + __builtin_amdgcn_readlane(lane, 40);
  out[1][lane] = __builtin_amdgcn_ds_permute(4 * (lane + 1), lane);
  out[2][lane] = __builtin_amdgcn_ds_swizzle(lane, 0x041f);
  out[3][lane] = __builtin_amdgcn_update_dpp(-1, lane, 0x112, 0x7, 0xf, false);
  out[4][lane] = __builtin_amdgcn_mov_dpp(lane, 0x1b, 0xf, 0xf, true);
  cells[lane] = 100 + lane;
  asm volatile("s_waitcnt lgkmcnt(0) ; a comment\n s_barrier" : "+v"(kept)::"memory");
  __builtin_amdgcn_sched_barrier(0);
  Cursor cursor = {(SharedPointer)cells, 63 - kept};
  out[5][lane] = follow(&cursor);
  unsigned address = (unsigned)(size_t)(SharedPointer)&cells[lane];
  out[6][lane] = *(SharedPointer)(size_t)(address ^ 4);
}

int main() {
  auto out = managed<int[64]>(7);
  cross<<<1, 64>>>(out);
  for (int lane = 0; lane < 64; lane++) {
    CHECK(out[0][lane], 44), CHECK(out[1][lane], (lane + 63) % 64), CHECK(out[2][lane], lane ^ 1);
    CHECK(out[3][lane], lane < 48 && lane % 16 >= 2 ? lane - 2 : -1), CHECK(out[4][lane], lane ^ 3);
    CHECK(out[5][lane], 163 - lane), CHECK(out[6][lane], 100 + (lane ^ 1));
  }
  float4 sum = make_float4(1, 2, 3, 4) * 2.0f + float4(1, 1, 1, 1);
  CHECK(sum.w, 9);
  return report();
}
