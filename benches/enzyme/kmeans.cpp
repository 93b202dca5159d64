// src/problems/kmeans.rs, line by line. Integers: k, n, d. Parameters: the centroids. Constants: the
// points.
// Forward mode over the gradient gives the gradient too, so the derivative is one pass. With
// NEAREST_FIRST the search keeps only an index, and the distance to that centroid is taken again.
#include <cmath>
#include <vector>

#include "problem.h"

INLINE double squared_distance(const double* __restrict a, const double* __restrict b, size_t d) {
  double sum = 0;
  for (size_t j = 0; j < d; j++) sum += (a[j] - b[j]) * (a[j] - b[j]);
  return sum;
}

static double cost(const double* __restrict centroids, const double* __restrict points, size_t k,
                   size_t n, size_t d) {
  double sum = 0;
  for (size_t i = 0; i < n; i++) {
    const double* point = points + i * d;
    double least = squared_distance(point, centroids, d);
    [[maybe_unused]] size_t nearest = 0;
    for (size_t c = 1; c < k; c++) {
      double distance = squared_distance(point, centroids + c * d, d);
      if (distance < least) least = distance, nearest = c;
    }
#ifdef NEAREST_FIRST
    least = squared_distance(point, centroids + nearest * d, d);
#endif
    sum += least;
  }
  return sum;
}

static void add_gradient(const double* __restrict centroids, double* __restrict gradient,
                         const double* __restrict points, size_t k, size_t n, size_t d) {
  enzyme::__enzyme_autodiff<void>(cost, enzyme_dup, centroids, gradient, enzyme_const, points,
                                  enzyme_const, k, enzyme_const, n, enzyme_const, d);
}

EXPORT void objective(const Input& input, double* values) {
  *values = cost(input.parameters, input.constants, input.integers[0], input.integers[1],
                 input.integers[2]);
}

EXPORT void derivative(const Input& input, const Output& output) {
  std::vector<double> ones(output.length, 1.0), diagonal(output.length);
  enzyme::__enzyme_fwddiff<void>(add_gradient, enzyme_dup, input.parameters, ones.data(), enzyme_dup,
                                 output.cleared(), diagonal.data(), enzyme_const, input.constants,
                                 enzyme_const, input.integers[0], enzyme_const, input.integers[1],
                                 enzyme_const, input.integers[2]);
  for (size_t i = 0; i < output.length; i++) output.numbers[i] /= diagonal[i];
}
