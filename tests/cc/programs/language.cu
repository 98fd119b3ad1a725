// What ordinary kernels use of the language and the runtime.
#include "check.h"

#include <algorithm>
#include <cmath>
#include <vector>

__global__ void number_threads(unsigned *out) {
  dim3 size = blockDim;
  unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  unsigned thread = (threadIdx.z * size.y + threadIdx.y) * size.x + threadIdx.x;
  out[block * size.x * size.y * size.z + thread] += 1000 * block + thread + gridDim.z;
}

void grids() {
  unsigned *out = managed<unsigned>(24 * 105);
  number_threads<<<dim3(2, 3, 4), dim3(3, 5, 7)>>>(out);
  for (unsigned index = 0; index < 24 * 105; index++)
    CHECK(out[index], 1000 * (index / 105) + index % 105 + 4);
}

struct Mixed {
  char letter;
  double weight;
  short steps[3];
};
struct Empty {};
struct Wrapped {
  double *out;
};

__device__ __attribute__((noinline)) Mixed doubled(Mixed mixed) {
  mixed.weight *= 2;
  return mixed;
}

template <class Function>
__global__ void take_arguments(bool flag, Empty, Mixed mixed, half scale, float4 four, Wrapped to,
                               Function function) {
  mixed.letter += threadIdx.x;
  to.out[threadIdx.x] = function(flag + mixed.letter + doubled(mixed).weight +
                                 mixed.steps[threadIdx.x] + float(scale) + four.w);
}

void arguments() {
  double *out = managed<double>(3);
  int bias = 10000;
  take_arguments<<<1, 3>>>(true, Empty{}, Mixed{2, 0.125, {10, 20, 30}}, half(0.5f),
                           make_float4(0, 0, 0, 100), Wrapped{out},
                           [=] __device__(double x) { return x + bias; });
  for (int thread = 0; thread < 3; thread++)
    CHECK(out[thread], 10113.75 + 11 * thread);
}

template <class T, int count> __global__ void reverse_twice(T *data) {
  __shared__ T fixed[count];
  extern __shared__ __align__(16) unsigned char bytes[];
  T *dynamic = reinterpret_cast<T *>(bytes);
  int mine = threadIdx.x, opposite = count - 1 - mine;
  fixed[mine] = data[blockIdx.x * count + mine];
  __syncthreads();
  dynamic[mine] = fixed[opposite] * 2;
  __syncthreads();
  data[blockIdx.x * count + mine] = dynamic[opposite] + fixed[opposite];
}

template <class T, int count> void shared_memory() {
  T *data = managed<T>(5 * count);
  for (int index = 0; index < 5 * count; index++)
    data[index] = index;
#ifdef __HIP__
  hipLaunchKernelGGL(HIP_KERNEL_NAME(reverse_twice<T, count>), 5, count, count * sizeof(T), 0, data);
#else
  reverse_twice<T, count><<<5, count, count * sizeof(T), 0>>>(data);
#endif
  for (int index = 0; index < 5 * count; index++)
    CHECK(data[index], 2 * index + index / count * count + count - 1 - index % count);
}

__constant__ int factors[4] = {1, 2, 3, 4};
static __device__ int total = 7;

__global__ void add_factors() { atomicAdd(&total, factors[threadIdx.x]); }

void variables() {
  int got, last = 40;
  add_factors<<<1, 4>>>();
  CHECK(GPU(MemcpyToSymbol)(factors, &last, sizeof last, 3 * sizeof last), GPU(Success));
  add_factors<<<1, 4>>>();
  CHECK(GPU(MemcpyFromSymbol)(&got, total, sizeof got), GPU(Success));
  CHECK(got, 7 + 10 + 46);
  CHECK(GPU(MemcpyToSymbol)(last, &last, sizeof last), GPU(ErrorInvalidSymbol));
  CHECK(GPU(MemcpyToSymbol)(factors, &last, sizeof last, 13), GPU(ErrorInvalidValue));
  GPU(GetLastError)();
}

struct Totals {
  float sum;
  int most, least, ticket, tickets[64 * 100], ayes[3];
  unsigned wrapped, bits;
  unsigned long long wide;
};

__host__ __device__ float term(int index) { return 1.0f / (1 + index * 7919 % 1000); }

__global__ void accumulate(Totals *totals) {
  __shared__ int in_block;
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x == 0)
    in_block = 0;
  int count = __syncthreads_count(threadIdx.x % 3 == 0);
  atomicAdd(&in_block, 1);
  int all = __syncthreads_and(threadIdx.x != 70), any = __syncthreads_or(threadIdx.x == 70);
  atomicAdd(&totals->sum, term(index));
  totals->tickets[index] = atomicAdd(&totals->ticket, 1);
  atomicMax(&totals->most, index), atomicMin(&totals->least, -in_block);
  atomicInc(&totals->wrapped, 6), atomicOr(&totals->bits, 1u << index % 5);
  if (threadIdx.x < 3) {
    auto seen = totals->wide, expected = seen;
    do
      expected = seen, seen = atomicCAS(&totals->wide, expected, expected + (1ull << 32));
    while (seen != expected);
  }
  if (index == 0)
    totals->ayes[0] = count, totals->ayes[1] = all, totals->ayes[2] = any;
}

// Blocks and lanes take turns in order, so even the float sum is that of a plain loop.
void atomics() {
  Totals *totals = managed<Totals>(1);
  accumulate<<<64, 100>>>(totals);
  float sum = 0;
  for (int index = 0; index < 6400; index++)
    sum += term(index), CHECK(totals->tickets[index], index);
  CHECK(totals->sum, sum), CHECK(totals->most, 6399), CHECK(totals->least, -100);
  CHECK(totals->wrapped, 6400 % 7), CHECK(totals->bits, 31), CHECK(totals->wide, 192ull << 32);
  CHECK(totals->ayes[0], 34), CHECK(totals->ayes[1], 0), CHECK(totals->ayes[2], 1);
}

__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__global__ void compute(double *out, float x) {
  half2 pair = __hfma2(__floats2half2_rn(x, 3), __float2half2_rn(2), make_half2(1, -1));
  bfloat16 odd = __float2bfloat16(1.01171875f * x / 4), even = __double2bfloat16(1.00390625 * x / 4);
  double results[] = {sqrtf(x),
                      rsqrtf(x),
                      exp2f(x),
                      std::pow(x, 1.5f),
                      __expf(x),
                      erff(x / 8),
                      std::max(x, 5.0f) + min(3, int(x)),
                      __low2float(pair) + __half2float(pair.y),
                      double(__half_as_ushort(half(x) / half(3))),
                      double(__bfloat16_as_ushort(odd)),
                      double(__bfloat16_as_ushort(even)),
                      double(__bfloat16_as_ushort(__double2bfloat16((1.00390625 + 1e-12) * x / 4))),
                      double(__float2int_rn(x * 0.625f) + __popc(int(x) + 3)),
                      double(int(x * 1e20f)),
                      double(fibonacci(int(x) + 6))};
  memcpy(out, results, sizeof results);
}

void maths() {
  double *out = managed<double>(15);
  compute<<<1, 1>>>(out, 4);
  double wanted[] = {2,      0.5,    16,     8,      expf(4), erff(0.5f), 8, 14,
                     0x3d55, 0x3f82, 0x3f80, 0x3f81, 5,       INT_MAX,    55};
  for (int index = 0; index < 15; index++)
    CHECK(out[index], wanted[index]);
  CHECK(alignof(float4), 16), CHECK(sizeof(int3), 12), CHECK(alignof(uchar4), 4);
}

__global__ void fill(int *out) { out[threadIdx.x] = 5; }

void runtime() {
  int *device, host[4] = {1, 2, 3, 4};
  GPU(Stream_t) stream;
  GPU(Event_t) start, stop;
  float elapsed = -1;
  GPU(Malloc)(&device, sizeof host), GPU(StreamCreate)(&stream);
  GPU(EventCreate)(&start), GPU(EventCreate)(&stop), GPU(EventRecord)(start, stream);
  GPU(MemcpyAsync)(device, host, sizeof host, GPU(MemcpyHostToDevice), stream);
  GPU(Memset)(device + 2, 0, 4);
  fill<<<1, 2, 0, stream>>>(device);
  GPU(EventRecord)(stop, stream), GPU(EventSynchronize)(stop);
  GPU(EventElapsedTime)(&elapsed, start, stop);
  GPU(Memcpy)(host, device, sizeof host, GPU(MemcpyDeviceToHost));
  CHECK(GPU(GetLastError)(), GPU(Success));
  CHECK(host[1], 5), CHECK(host[2], 0), CHECK(host[3], 4), CHECK(elapsed > 0, true);

  CHECK(GPU(Memcpy)(device + 1, host, sizeof host, GPU(MemcpyHostToDevice)), GPU(ErrorInvalidValue));
  fill<<<1, 2000>>>(device);
  CHECK(GPU(PeekAtLastError)(), GPU(ErrorInvalidConfiguration));
  CHECK(strcmp(GPU(GetErrorString)(GPU(GetLastError)()), "invalid configuration argument"), 0);
  CHECK(GPU(GetLastError)(), GPU(Success));
  CHECK(GPU(Free)(device), GPU(Success)), CHECK(GPU(Free)(device), GPU(ErrorInvalidValue));

  Properties properties;
  CHECK(GPU(GetDeviceProperties)(&properties, 0), GPU(Success));
  CHECK(10 * properties.major + properties.minor, VERSION);
  CHECK(properties.warpSize, WAVE_SIZE);
  CHECK(GPU(SetDevice)(1), GPU(ErrorInvalidDevice));
}

__global__ void greet(const char *text) {
  if (threadIdx.x == 0)
    printf("block %d: %s %.1f %lld\n", blockIdx.x, text, 0.5f, 1ll << 40);
  printf("thread %u\n", threadIdx.x);
}

int main() {
  grids(), arguments(), variables(), atomics(), maths(), runtime();
  shared_memory<float, 1024>(), shared_memory<short, 70>();
  greet<<<3, 2>>>(strcpy(managed<char>(3), "hi"));
  return report();
}
