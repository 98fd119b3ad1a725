// Frozen: the device header in C++, as it was released. commands.sh runs it with `lanespec cc`.
#include <hip/hip_runtime.h>
#include <lanespec/device.h>
#include <lanespec/device/amdgpu_mfma.h>

__global__ void kernel(unsigned bytes) {
  // Twos times threes, over K = 4, plus C.
  lanespec_v4f32 c = {1, 2, 3, 4};
  lanespec_v4f32 d = lanespec_mfma_f32_16x16x4f32<0, 0, 0>(2.0f, 3.0f, c);
  if (threadIdx.x == 0)
    printf("%g %g %u\n", d[0], d[3], lanespec_udot4<false>(bytes, 0x01010101, ADDEND));
}

int main() {
  kernel<<<1, 64>>>(0x01020304);
  return hipDeviceSynchronize();
}
