// What the driver needs from a problem. Each problem is linked with it into a program of its own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>

using std::size_t;

struct Input {
  const size_t* integers;    // the sizes, then any indices
  const double* parameters;  // the differentiated arguments, end to end
  const double* constants;
};

// A derivative, laid out as `Output` in src/workload.rs.
struct Output {
  double* numbers;
  size_t length;
  size_t* indices;

  // Enzyme adds into a gradient, so clearing it is part of the work.
  double* cleared() const {
    std::fill_n(numbers, length, 0.0);
    return numbers;
  }
};

// Zeroed doubles, for use in differentiated code, where Enzyme loses track of a `std::vector`'s block.
struct Buffer {
  double* const numbers;

  explicit Buffer(size_t length) : numbers(static_cast<double*>(std::calloc(length, sizeof(double)))) {}
  Buffer(const Buffer&) = delete;
  ~Buffer() { std::free(numbers); }

  double* data() const { return numbers; }
  double& operator[](size_t i) const { return numbers[i]; }
};

// Enzyme's compiler exports only the functions that are marked as used.
#define EXPORT extern "C" __attribute__((used))

// Enzyme does best when it sees a helper's body in place.
#define INLINE static inline __attribute__((always_inline))

EXPORT void objective(const Input& input, double* values);

EXPORT void derivative(const Input& input, const Output& output);
