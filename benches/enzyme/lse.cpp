// src/problems/lse.rs, line by line. Integers: n.
#include <cmath>

#include "problem.h"

static double log_sum_exp(const double* __restrict x, size_t n) {
  double top = x[0];
  for (size_t i = 1; i < n; i++) {
    if (x[i] > top) top = x[i];
  }
  double sum = 0;
  for (size_t i = 0; i < n; i++) sum += std::exp(x[i] - top);
  return top + std::log(sum);
}

EXPORT void objective(const Input& input, double* values) {
  *values = log_sum_exp(input.parameters, input.integers[0]);
}

EXPORT void derivative(const Input& input, const Output& output) {
  enzyme::__enzyme_autodiff<void>(log_sum_exp, enzyme_dup, input.parameters, output.cleared(),
                                  enzyme_const, input.integers[0]);
}
