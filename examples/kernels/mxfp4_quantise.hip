// Quantises floats to MXFP4: each 32 values become E2M1 codes that share one power of two.
//
//     lanespec cc --offload-arch=gfx950 mxfp4_quantise.hip -o quantise && ./quantise
#include <hip/hip_runtime.h>

#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

constexpr int GROUP = 32, COUNT = 1 << 16;

// Four lanes share a group. Each packs its eight values into one word, the first in the lowest bits.
__global__ void quantise(const float *values, unsigned *codes, unsigned char *scales) {
  int word = blockIdx.x * blockDim.x + threadIdx.x;
  const float *x = values + 8 * word;

  float largest = 0;
  for (int index = 0; index < 8; index++)
    largest = fmaxf(largest, fabsf(x[index]));
  largest = fmaxf(largest, __shfl_xor(largest, 1));
  largest = fmaxf(largest, __shfl_xor(largest, 2));

  // E2M1's largest exponent is 2.
  int exponent = max(int(__float_as_uint(largest) >> 23) - 2, 1);
  float scale = __uint_as_float(exponent << 23);
  unsigned packed = 0;
  packed = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(packed, x[0], x[1], scale, 0);
  packed = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(packed, x[2], x[3], scale, 1);
  packed = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(packed, x[4], x[5], scale, 2);
  packed = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(packed, x[6], x[7], scale, 3);
  codes[word] = packed;
  if (word % 4 == 0)
    scales[word / 4] = exponent;
}

// The nearest code, and the even one at a tie.
unsigned nearest_code(double x) {
  const double magnitudes[8] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  unsigned best = 0;
  for (unsigned code = 1; code < 8; code++) {
    double gain = fabs(fabs(x) - magnitudes[best]) - fabs(fabs(x) - magnitudes[code]);
    if (gain > 0 || (gain == 0 && code % 2 == 0))
      best = code;
  }
  return best | (std::signbit(x) ? 8 : 0);
}

int main() {
  float *values;
  unsigned *codes;
  unsigned char *scales;
  if (hipMallocManaged(&values, COUNT * sizeof(float)) || hipMallocManaged(&codes, COUNT / 2) ||
      hipMallocManaged(&scales, COUNT / GROUP))
    return puts("out of memory"), 1;

  // Coarse values, so that many fall on a tie.
  std::mt19937 generator(1);
  std::normal_distribution<float> normal(0, 16);
  for (int index = 0; index < COUNT; index++)
    values[index] = ldexpf(roundf(normal(generator)), index / GROUP % 61 - 30);

  hipLaunchKernelGGL(quantise, COUNT / 8 / 256, 256, 0, 0, values, codes, scales);
  if (hipGetLastError() || hipDeviceSynchronize())
    return puts("the kernel failed"), 1;

  int wrong = 0;
  for (int first = 0; first < COUNT; first += GROUP) {
    float largest = 0;
    for (int index = first; index < first + GROUP; index++)
      largest = fmaxf(largest, fabsf(values[index]));
    int exponent = ilogbf(largest) - 2;
    wrong += scales[first / GROUP] != exponent + 127;
    for (int index = first; index < first + GROUP; index++)
      wrong += (codes[index / 8] >> 4 * (index % 8) & 15) !=
               nearest_code(ldexp(values[index], -exponent));
  }
  printf("%d values: %s\n", COUNT, wrong ? "wrong" : "correct");
  return wrong != 0;
}
