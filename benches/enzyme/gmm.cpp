// src/problems/gmm.rs, line by line. Integers: d, k, n, m. Constants: gamma, then the points.
// With DENSE, each Q is unpacked into a square matrix by rows and no scratch vectors are kept,
// which suits Enzyme better. DENSE_TRIANGLE also skips the zeros, which pays when d is large.
// `__restrict` tells the compiler what Rust's references tell rustc.
#include <cmath>

#include "problem.h"

#ifdef DENSE_TRIANGLE
#define DENSE
constexpr bool SKIP_ZEROS = true;
#else
constexpr bool SKIP_ZEROS = false;
#endif

static double log_normaliser(size_t d, size_t k, size_t n, double gamma, size_t m) {
  double dimensions = double(d);
  double freedom = dimensions + double(m) + 1.0;
  double log_gammas = 0;
  for (size_t j = 0; j < d; j++) log_gammas += std::lgamma(0.5 * (freedom - double(j)));
  double log_multigamma = 0.25 * dimensions * (dimensions - 1.0) * std::log(M_PI) + log_gammas;
  double wishart = freedom * dimensions * std::log(gamma / M_SQRT2) - log_multigamma;
  return double(k) * wishart - 0.5 * double(n) * dimensions * std::log(2 * M_PI);
}

static double log_posterior(const double* __restrict alpha, const double* __restrict mu,
                            const double* __restrict q, const double* __restrict l,
                            const double* __restrict x, double gamma, size_t d, size_t k, size_t n,
                            size_t m) {
  size_t below = d * (d - 1) / 2;

  Buffer diagonal(k * d), log_det(k);
  for (size_t c = 0; c < k; c++) {
    for (size_t j = 0; j < d; j++) {
      diagonal[c * d + j] = std::exp(q[c * d + j]);
      log_det[c] += q[c * d + j];
    }
  }

#ifdef DENSE
  Buffer dense(k * d * d);
  for (size_t c = 0; c < k; c++) {
    size_t next = c * below;
    for (size_t column = 0; column < d; column++) {
      dense[(c * d + column) * d + column] = diagonal[c * d + column];
      for (size_t row = column + 1; row < d; row++) dense[(c * d + row) * d + column] = l[next++];
    }
  }
#else
  Buffer centred(d), scaled(d);
#endif
  Buffer terms(k);
  double likelihood = 0;
  for (size_t i = 0; i < n; i++) {
    for (size_t c = 0; c < k; c++) {
#ifdef DENSE
      double distance = 0;
      for (size_t row = 0; row < d; row++) {
        double scaled = 0;
        for (size_t j = 0; j < (SKIP_ZEROS ? row + 1 : d); j++)
          scaled += dense[(c * d + row) * d + j] * (x[i * d + j] - mu[c * d + j]);
        distance += scaled * scaled;
      }
#else
      for (size_t j = 0; j < d; j++) centred[j] = x[i * d + j] - mu[c * d + j];
      for (size_t j = 0; j < d; j++) scaled[j] = diagonal[c * d + j] * centred[j];
      for (size_t column = 0; column < d; column++) {
        size_t start = c * below + column * (2 * d - column - 1) / 2;
        double factor = centred[column];
        for (size_t row = column + 1; row < d; row++)
          scaled[row] += l[start + row - column - 1] * factor;
      }
      double distance = 0;
      for (size_t j = 0; j < d; j++) distance += scaled[j] * scaled[j];
#endif
      terms[c] = alpha[c] + log_det[c] - 0.5 * distance;
    }
    double top = terms[0];
    for (size_t c = 1; c < k; c++) top = std::fmax(top, terms[c]);
    double sum = 0;
    for (size_t c = 0; c < k; c++) sum += std::exp(terms[c] - top);
    likelihood += top + std::log(sum);
  }

  double top = alpha[0];
  for (size_t c = 1; c < k; c++) top = std::fmax(top, alpha[c]);
  double sum = 0;
  for (size_t c = 0; c < k; c++) sum += std::exp(alpha[c] - top);
  double log_total_weight = top + std::log(sum);

  double penalty = 0;
  for (size_t c = 0; c < k; c++) {
    double on_diagonal = 0;
    for (size_t j = 0; j < d; j++) on_diagonal += diagonal[c * d + j] * diagonal[c * d + j];
    double off_diagonal = 0;
    for (size_t j = 0; j < below; j++) off_diagonal += l[c * below + j] * l[c * below + j];
    penalty += 0.5 * gamma * gamma * (on_diagonal + off_diagonal) - double(m) * log_det[c];
  }

  return likelihood - double(n) * log_total_weight - penalty + log_normaliser(d, k, n, gamma, m);
}

// The four parts of the parameters, or of their gradient.
template <class T>
struct Parts {
  T *alpha, *mu, *q, *l;
  Parts(T* flat, size_t d, size_t k) : alpha(flat), mu(alpha + k), q(mu + k * d), l(q + k * d) {}
};

EXPORT void objective(const Input& input, double* values) {
  size_t d = input.integers[0], k = input.integers[1], n = input.integers[2], m = input.integers[3];
  Parts p(input.parameters, d, k);
  *values = log_posterior(p.alpha, p.mu, p.q, p.l, input.constants + 1, input.constants[0], d, k, n,
                          m);
}

EXPORT void derivative(const Input& input, const Output& output) {
  size_t d = input.integers[0], k = input.integers[1], n = input.integers[2], m = input.integers[3];
  Parts p(input.parameters, d, k);
  Parts g(output.cleared(), d, k);
  enzyme::__enzyme_autodiff<void>(
      log_posterior, enzyme_dup, p.alpha, g.alpha, enzyme_dup, p.mu, g.mu, enzyme_dup, p.q, g.q,
      enzyme_dup, p.l, g.l, enzyme_const, input.constants + 1, enzyme_const, input.constants[0],
      enzyme_const, d, enzyme_const, k, enzyme_const, n, enzyme_const, m);
}
