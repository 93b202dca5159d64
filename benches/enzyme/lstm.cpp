// src/problems/lstm.rs, line by line, on flat `__restrict` arrays, which is what suits Enzyme.
// Integers: layers, length, width. Constants: the state, then the sequence.
#include <cmath>
#include <vector>

#include "problem.h"

INLINE double sigmoid(double z) { return 1.0 / (1.0 + std::exp(-z)); }

INLINE void step(const double* __restrict weights, const double* __restrict biases,
                 double* __restrict hiddens, double* __restrict cells, double* __restrict signal,
                 size_t width) {
  for (size_t i = 0; i < width; i++) {
    double hidden = hiddens[i];
    double forget = sigmoid(signal[i] * weights[i] + biases[i]);
    double input = sigmoid(hidden * weights[width + i] + biases[width + i]);
    double output = sigmoid(signal[i] * weights[2 * width + i] + biases[2 * width + i]);
    double change = std::tanh(hidden * weights[3 * width + i] + biases[3 * width + i]);
    double cell = cells[i] * forget + input * change;
    hiddens[i] = signal[i] = output * std::tanh(cell);
    cells[i] = cell;
  }
}

static double loss(const double* __restrict main, const double* __restrict extra,
                   double* __restrict state, double* __restrict signal, double* __restrict y,
                   const double* __restrict sequence, size_t layers, size_t length, size_t width) {
  size_t predictions = length - 1;
  double total = 0;
  for (size_t t = 0; t < predictions; t++) {
    for (size_t i = 0; i < width; i++) signal[i] = sequence[t * width + i] * extra[i];
    for (size_t layer = 0; layer < layers; layer++) {
      const double* weights = main + 8 * width * layer;
      double* hiddens = state + 2 * width * layer;
      step(weights, weights + 4 * width, hiddens, hiddens + width, signal, width);
    }
    double sum = 2;
    for (size_t i = 0; i < width; i++) {
      y[i] = signal[i] * extra[width + i] + extra[2 * width + i];
      sum += std::exp(y[i]);
    }
    double normaliser = std::log(sum);
    for (size_t i = 0; i < width; i++) total += sequence[(t + 1) * width + i] * (y[i] - normaliser);
  }
  return -total / double(predictions * width);
}

// What `loss` writes to, or its shadow.
struct Scratch {
  std::vector<double> state, signal, y;
  Scratch(size_t layers, size_t width) : state(2 * layers * width), signal(width), y(width) {}
};

EXPORT void objective(const Input& input, double* values) {
  size_t layers = input.integers[0], length = input.integers[1], width = input.integers[2];
  Scratch s(layers, width);
  std::copy_n(input.constants, s.state.size(), s.state.data());
  *values = loss(input.parameters, input.parameters + 8 * layers * width, s.state.data(),
                 s.signal.data(), s.y.data(), input.constants + s.state.size(), layers, length,
                 width);
}

EXPORT void derivative(const Input& input, const Output& output) {
  size_t layers = input.integers[0], length = input.integers[1], width = input.integers[2];
  Scratch s(layers, width), adj(layers, width);
  std::copy_n(input.constants, s.state.size(), s.state.data());
  size_t extra = 8 * layers * width;
  double* gradient = output.cleared();
  enzyme::__enzyme_autodiff<void>(
      loss, enzyme_dup, input.parameters, gradient, enzyme_dup, input.parameters + extra,
      gradient + extra, enzyme_dup, s.state.data(), adj.state.data(), enzyme_dup, s.signal.data(),
      adj.signal.data(), enzyme_dup, s.y.data(), adj.y.data(), enzyme_const,
      input.constants + s.state.size(), enzyme_const, layers, enzyme_const, length, enzyme_const,
      width);
}
