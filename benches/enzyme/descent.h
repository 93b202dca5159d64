// What particle and saddle share: src/problems/descent.rs, line by line, and a gradient in either mode.
// With BATCHED a forward gradient of two numbers is one pass of Enzyme's vector mode.
#pragma once

#include <cmath>
#include <type_traits>

#include "problem.h"

extern "C" int enzyme_out, enzyme_width;

// As `Mode` in src/workload.rs.
enum Mode : size_t { FORWARD, REVERSE };

struct Pair {
  double first, second;
};

// The gradient by `x` of `F(x.first, x.second, a, b)`. Numbers pass by value, so that they stay in registers.
template <Mode MODE, double F(double, double, double, double)>
INLINE Pair gradient_of(Pair x, double a, double b) {
  if constexpr (MODE == REVERSE) {
    return enzyme::__enzyme_autodiff<Pair>(F, enzyme_out, x.first, enzyme_out, x.second, enzyme_const, a,
                                           enzyme_const, b);
  } else {
#ifdef BATCHED
    return enzyme::__enzyme_fwddiff<Pair>(F, enzyme_width, 2, enzyme_dup, x.first, 1.0, 0.0, enzyme_dup,
                                          x.second, 0.0, 1.0, enzyme_const, a, enzyme_const, b);
#else
    return {enzyme::__enzyme_fwddiff<double>(F, enzyme_dup, x.first, 1.0, enzyme_const, x.second,
                                             enzyme_const, a, enzyme_const, b),
            enzyme::__enzyme_fwddiff<double>(F, enzyme_const, x.first, enzyme_dup, x.second, 1.0,
                                             enzyme_const, a, enzyme_const, b)};
#endif
  }
}

INLINE double norm(double x) { return std::fabs(x); }
INLINE double norm(Pair x) { return std::sqrt(x.first * x.first + x.second * x.second); }
INLINE Pair operator-(Pair a, Pair b) { return {a.first - b.first, a.second - b.second}; }
INLINE Pair operator*(double scale, Pair x) { return {scale * x.first, scale * x.second}; }

template <class Point, class Value, class Gradient>
INLINE Point argmin(Value value, Gradient gradient, Point x) {
  constexpr double TOLERANCE = 1e-5;
  double rate = 1e-5, height = value(x);
  Point slope{};
  int streak = 0;
  // One call of `gradient`: with one before the loop too, Enzyme hangs when it differentiates this.
  for (bool moved = true;;) {
    if (moved) slope = gradient(x);
    if (norm(slope) <= TOLERANCE) break;
    if (streak == 10) rate *= 2, streak = 0;
    Point next = x - rate * slope;
    if (norm(x - next) <= TOLERANCE) break;
    double next_height = value(next);
    moved = next_height < height;
    if (moved) {
      x = next, height = next_height, streak++;
    } else {
      rate *= 0.5, streak = 0;
    }
  }
  return x;
}

// Calls `solve` with the modes in the first two integers as compile-time constants.
template <class Solve>
INLINE void with_modes(const Input& input, Solve solve) {
  constexpr std::integral_constant<Mode, FORWARD> forward;
  constexpr std::integral_constant<Mode, REVERSE> reverse;
  auto with_outer = [&](auto outer) {
    input.integers[1] == FORWARD ? solve(outer, forward) : solve(outer, reverse);
  };
  input.integers[0] == FORWARD ? with_outer(forward) : with_outer(reverse);
}
