// Every kind of nvcuda::wmma fragment, on small whole numbers, which all of them multiply exactly.
#include "check.h"

#include <mma.h>

using namespace nvcuda::wmma;

// D = 2 * (A * B + C), with C staged in dynamic shared memory. Each line has 64 elements.
template <int m, int n, int k, class T, class In, class Out, class LayoutA, class LayoutB>
__global__ void multiply(const In *a, const In *b, Out *d, layout_t layout) {
  extern __shared__ int4 lines[][32];
  fragment<matrix_a, m, n, k, T, LayoutA> from_a;
  fragment<matrix_b, m, n, k, T, LayoutB> from_b;
  fragment<accumulator, m, n, k, Out> sum;
  fill_fragment(sum, 3);
  store_matrix_sync((Out *)lines, sum, 64, layout);
  fill_fragment(sum, 0);
  load_matrix_sync(sum, (Out *)lines, 64, layout);
  load_matrix_sync(from_a, a, 64);
  load_matrix_sync(from_b, b, 64);
  mma_sync(sum, from_a, from_b, sum);
  for (int index = 0; index < sum.num_elements; index++)
    sum.x[index] *= Out(2);
  store_matrix_sync(d, sum, 64, layout);
}

template <class Layout> int at(int row, int column) {
  return std::is_same<Layout, row_major>::value ? 64 * row + column : 64 * column + row;
}

template <int m, int n, int k, class T, class In, class Out, class LayoutA, class LayoutB>
void product() {
  In *a = managed<In>(64 * 64), *b = managed<In>(64 * 64);
  Out *d = managed<Out>(64 * 64);
  for (int index = 0; index < 64 * 64; index++)
    a[index] = rand() % 5, b[index] = rand() % 4;
  layout_t layout = std::is_same<LayoutA, row_major>::value ? mem_row_major : mem_col_major;
  multiply<m, n, k, T, In, Out, LayoutA, LayoutB><<<1, 32, 32 * 512>>>(a, b, d, layout);
  for (int row = 0; row < m; row++)
    for (int column = 0; column < n; column++) {
      double sum = 3;
      for (int step = 0; step < k; step++)
        sum += double(a[at<LayoutA>(row, step)]) * double(b[at<LayoutB>(step, column)]);
      CHECK(double(d[at<LayoutA>(row, column)]), 2 * sum);
    }
}

template <int m, int n> void shape() {
  product<m, n, 16, half, half, float, col_major, col_major>();
  product<m, n, 16, half, half, half, row_major, row_major>();
  product<m, n, 16, bfloat16, bfloat16, float, col_major, row_major>();
  product<m, n, 16, signed char, signed char, int, row_major, col_major>();
  product<m, n, 16, unsigned char, unsigned char, int, col_major, row_major>();
}

__global__ void packed(int *d) {
  fragment<matrix_a, 8, 8, 32, experimental::precision::s4, row_major> nibbles_a;
  fragment<matrix_b, 8, 8, 32, experimental::precision::s4, col_major> nibbles_b;
  fragment<matrix_a, 8, 8, 128, experimental::precision::b1, row_major> bits_a;
  fragment<matrix_b, 8, 8, 128, experimental::precision::b1, col_major> bits_b;
  fragment<accumulator, 8, 8, 32, int> sum;
  fragment<accumulator, 8, 8, 128, int> count;
  fill_fragment(nibbles_a, -2), fill_fragment(nibbles_b, 3), fill_fragment(sum, 1);
  fill_fragment(bits_a, 1), fill_fragment(count, 2);
  load_matrix_sync(bits_b, d, 128);
  mma_sync(sum, nibbles_a, nibbles_b, sum);
  bmma_sync(count, bits_a, bits_b, count);
  store_matrix_sync(d, sum, 8, mem_row_major);
  store_matrix_sync(d + 64, count, 8, mem_row_major);
}

int main() {
  shape<16, 16>(), shape<32, 8>(), shape<8, 32>();
  product<16, 16, 8, precision::tf32, float, float, row_major, col_major>();
  product<8, 8, 4, double, double, double, col_major, row_major>();
  int *d = managed<int>(128);
  packed<<<1, 32>>>(d);
  CHECK(d[63], 1 - 32 * 6), CHECK(d[127], 2 + 128);
  return report();
}
