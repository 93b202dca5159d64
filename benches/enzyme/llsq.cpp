// src/problems/llsq.rs, line by line. Sizes: m, n.
#include <cmath>

#include "problem.h"

using std::size_t;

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

EXPORT double objective(const Input& input) {
  return squared_error(input.parameters, input.sizes[0], input.sizes[1]);
}

EXPORT void add_gradient(const Input& input, double* gradient) {
  enzyme::__enzyme_autodiff<void>(squared_error, enzyme_dup, input.parameters, gradient,
                                  enzyme_const, input.sizes[0], enzyme_const, input.sizes[1]);
}
