// src/problems/ode.rs, line by line. Integers: n, steps.
#include <vector>

#include "problem.h"

INLINE void slope(const double* __restrict x, const double* __restrict y, double* __restrict k,
                  size_t n) {
  k[0] = x[0];
  for (size_t i = 1; i < n; i++) k[i] = x[i] * y[i - 1];
}

INLINE void advance(const double* __restrict y, double h, const double* __restrict k,
                    double* __restrict trial, size_t n) {
  for (size_t i = 0; i < n; i++) trial[i] = y[i] + h * k[i];
}

static void solve(const double* __restrict x, double* __restrict y, size_t n, size_t steps) {
  double h = 2.0 / double(steps);
  Buffer trial(n), k1(n), k2(n), k3(n), k4(n);
  for (size_t step = 0; step < steps; step++) {
    slope(x, y, k1.data(), n);
    advance(y, 0.5 * h, k1.data(), trial.data(), n);
    slope(x, trial.data(), k2.data(), n);
    advance(y, 0.5 * h, k2.data(), trial.data(), n);
    slope(x, trial.data(), k3.data(), n);
    advance(y, h, k3.data(), trial.data(), n);
    slope(x, trial.data(), k4.data(), n);
    for (size_t i = 0; i < n; i++) y[i] += h / 6.0 * (k1[i] + 2.0 * k2[i] + 2.0 * k3[i] + k4[i]);
  }
}

EXPORT void objective(const Input& input, double* values) {
  std::fill_n(values, input.integers[0], 0.0);
  solve(input.parameters, values, input.integers[0], input.integers[1]);
}

EXPORT void derivative(const Input& input, const Output& output) {
  size_t n = input.integers[0], steps = input.integers[1];
  std::vector<double> y(n), y_adj(n);
  y_adj[n - 1] = 1;
  // `y` is read back, so `enzyme_dupnoneed` would give a wrong gradient.
  enzyme::__enzyme_autodiff<void>(solve, enzyme_dup, input.parameters, output.cleared(), enzyme_dup,
                                  y.data(), y_adj.data(), enzyme_const, n, enzyme_const, steps);
}
