// What the driver needs from a problem. Each problem is linked with it into a program of its own.
#pragma once

#include <cstddef>

struct Input {
  const std::size_t* sizes;
  const double* parameters;  // the differentiated arguments, end to end
  const double* constants;
};

// Enzyme's compiler exports only the functions that are marked as used.
#define EXPORT extern "C" __attribute__((used))

EXPORT double objective(const Input& input);

// Adds into `gradient`, which is laid out like the parameters.
EXPORT void add_gradient(const Input& input, double* gradient);
