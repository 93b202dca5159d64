// src/problems/particle.rs, line by line. Integers: the outer mode and the inner. Parameters: w.
#include "descent.h"

// The charges are at (10, `upper`) and (10, `lower`).
static double potential(double x, double y, double upper, double lower) {
  return 1.0 / norm(Pair{x - 10.0, y - upper}) + 1.0 / norm(Pair{x - 10.0, y - lower});
}

template <Mode INNER>
static double miss(double w) {
  constexpr double STEP = 0.1;
  Pair position{0.0, 8.0}, velocity{0.75, 0.0};
  for (;;) {
    Pair slope = gradient_of<INNER, potential>(position, 10.0 - w, 0.0);
    position = {position.first + STEP * velocity.first, position.second + STEP * velocity.second};
    if (position.second <= 0) break;
    velocity = velocity - STEP * slope;
  }
  double landing = position.first - position.second * velocity.first / velocity.second;
  return landing * landing;
}

template <Mode OUTER, Mode INNER>
static double miss_slope(double w) {
  if constexpr (OUTER == REVERSE) return enzyme::__enzyme_autodiff<double>(miss<INNER>, enzyme_out, w);
  else return enzyme::__enzyme_fwddiff<double>(miss<INNER>, enzyme_dup, w, 1.0);
}

// The objective takes a derivative, so there is no plain function.
EXPORT void objective(const Input&, double*) {}

EXPORT void derivative(const Input& input, const Output& output) {
  with_modes(input, [&](auto outer, auto inner) {
    *output.numbers = argmin(miss<inner()>, miss_slope<outer(), inner()>, *input.parameters);
  });
}
