// src/problems/saddle.rs, line by line. Integers: the outer mode and the inner. Parameters: the start.
#include "descent.h"

INLINE double payoff(Pair x, Pair y) {
  return (x.first * x.first + x.second * x.second) - (y.first * y.first + y.second * y.second);
}

static double loss(double y0, double y1, double x0, double x1) { return -payoff({x0, x1}, {y0, y1}); }

template <Mode INNER>
INLINE Pair best_reply(Pair x, Pair start) {
  return argmin([=](Pair y) { return loss(y.first, y.second, x.first, x.second); },
                [=](Pair y) { return gradient_of<INNER, loss>(y, x.first, x.second); }, start);
}

template <Mode INNER>
static double worst_payoff(double x0, double x1, double start0, double start1) {
  return payoff({x0, x1}, best_reply<INNER>({x0, x1}, {start0, start1}));
}

template <Mode OUTER, Mode INNER>
static void write_saddle(Pair start, double* saddle) {
  Pair x = argmin(
      [=](Pair x) { return worst_payoff<INNER>(x.first, x.second, start.first, start.second); },
      [=](Pair x) { return gradient_of<OUTER, worst_payoff<INNER>>(x, start.first, start.second); }, start);
  Pair y = best_reply<INNER>(x, start);
  saddle[0] = x.first, saddle[1] = x.second, saddle[2] = y.first, saddle[3] = y.second;
}

// The objective takes a derivative, so there is no plain function.
EXPORT void objective(const Input&, double*) {}

EXPORT void derivative(const Input& input, const Output& output) {
  with_modes(input, [&](auto outer, auto inner) {
    write_saddle<outer(), inner()>({input.parameters[0], input.parameters[1]}, output.numbers);
  });
}
