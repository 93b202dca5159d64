// Runs one problem's Enzyme derivative on request, for src/bin/compare/driver.rs.
//
// Everything on the pipes is a native 64-bit word. The driver reads the integers, the parameters
// and the constants, each after its length, and then the lengths of the objective, of the derivative
// and of its indices. It writes those three, and the most heap bytes that the derivative held at
// once. Then for each word it reads, it computes the derivative again and writes the nanoseconds
// that took.
#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "problem.h"

// Enzyme's tape is a set of malloc'ed blocks, so it is measured by standing in front of glibc's
// allocator. The timed runs pay only for the test of `counting`.
static bool counting = false;
static std::int64_t held = 0, peak = 0;

static void* acquired(void* block) {
  if (counting) peak = std::max(peak, held += malloc_usable_size(block));
  return block;
}

static void* released(void* block) {
  if (counting) held -= malloc_usable_size(block);
  return block;
}

extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void __libc_free(void*);

void* malloc(size_t size) noexcept { return acquired(__libc_malloc(size)); }
void* calloc(size_t count, size_t size) noexcept { return acquired(__libc_calloc(count, size)); }
void* realloc(void* block, size_t size) noexcept {
  return acquired(__libc_realloc(released(block), size));
}
void free(void* block) noexcept { __libc_free(released(block)); }
}

template <class T>
static bool receive(T* words, size_t count = 1) {
  static_assert(sizeof(T) == 8);
  return std::fread(words, sizeof(T), count, stdin) == count;
}

template <class T>
static bool receive_array(std::vector<T>& array) {
  size_t length;
  if (!receive(&length)) return false;
  array.resize(length);
  return receive(array.data(), length);
}

template <class T>
static void send(const T* words, size_t count = 1) {
  static_assert(sizeof(T) == 8);
  std::fwrite(words, sizeof(T), count, stdout);
  std::fflush(stdout);
}

int main() {
  std::vector<size_t> integers;
  std::vector<double> parameters, constants;
  size_t lengths[3];
  if (!receive_array(integers) || !receive_array(parameters) || !receive_array(constants) ||
      !receive(lengths, 3)) {
    std::fputs("the Enzyme driver's input ended early\n", stderr);
    return EXIT_FAILURE;
  }
  const Input input{integers.data(), parameters.data(), constants.data()};

  // Starting from NaN exposes any entry that is not overwritten.
  std::vector<double> values(lengths[0], NAN), numbers(lengths[1], NAN);
  std::vector<size_t> indices(lengths[2]);
  const Output output{numbers.data(), numbers.size(), indices.data()};

  objective(input, values.data());
  counting = true;
  derivative(input, output);
  counting = false;
  send(values.data(), values.size());
  send(numbers.data(), numbers.size());
  send(indices.data(), indices.size());
  send(&peak);

  for (std::uint64_t request; receive(&request);) {
    const auto start = std::chrono::steady_clock::now();
    derivative(input, output);
    const std::chrono::nanoseconds time = std::chrono::steady_clock::now() - start;
    const std::int64_t nanoseconds = time.count();
    send(&nanoseconds);
  }
}
