// src/problems/llsq.rs, line by line. Integers: m, n.
#include <cmath>

#include "problem.h"

static double squared_error(const double* __restrict x, size_t m, size_t n) {
  double sum = 0;
  for (size_t i = 0; i < n; i++) {
    double t = -1.0 + 2.0 * double(i) / double(n - 1);
    double residual = t == 0 ? 0.0 : std::copysign(1.0, t);
    double power = 1;
    for (size_t j = 0; j < m; j++) {
      residual -= x[j] * power;
      power *= t;
    }
    sum += residual * residual;
  }
  return 0.5 * sum;
}

EXPORT void objective(const Input& input, double* values) {
  *values = squared_error(input.parameters, input.integers[0], input.integers[1]);
}

EXPORT void derivative(const Input& input, const Output& output) {
  enzyme::__enzyme_autodiff<void>(squared_error, enzyme_dup, input.parameters, output.cleared(),
                                  enzyme_const, input.integers[0], enzyme_const, input.integers[1]);
}
