// src/problems/lse.rs, line by line. Sizes: n.
#include <cmath>

#include "problem.h"

using std::size_t;

static double log_sum_exp(const double* __restrict x, size_t n) {
  double top = x[0];
  for (size_t i = 1; i < n; i++) {
    if (x[i] > top) top = x[i];
  }
  double sum = 0;
  for (size_t i = 0; i < n; i++) sum += std::exp(x[i] - top);
  return top + std::log(sum);
}

EXPORT double objective(const Input& input) {
  return log_sum_exp(input.parameters, input.sizes[0]);
}

EXPORT void add_gradient(const Input& input, double* gradient) {
  enzyme::__enzyme_autodiff<void>(log_sum_exp, enzyme_dup, input.parameters, gradient,
                                  enzyme_const, input.sizes[0]);
}
