// src/problems/det.rs, line by line. Integers: ell.
#include <vector>

#include "problem.h"

static double minor_of(const double* __restrict a, size_t ell, size_t size, size_t* __restrict rows,
                       size_t* __restrict columns) {
  size_t row = rows[ell];
  if (size == 1) return a[row * ell + columns[ell]];
  rows[ell] = rows[row];
  double sum = 0;
  size_t previous = ell;
  for (size_t position = 0; position < size; position++) {
    size_t column = columns[previous];
    columns[previous] = columns[column];
    double term = a[row * ell + column] * minor_of(a, ell, size - 1, rows, columns);
    columns[previous] = column;
    sum += position % 2 == 0 ? term : -term;
    previous = column;
  }
  rows[ell] = row;
  return sum;
}

static std::vector<size_t> successors(size_t ell) {
  std::vector<size_t> list(ell + 1);
  for (size_t i = 0; i <= ell; i++) list[i] = (i + 1) % (ell + 1);
  return list;
}

EXPORT void objective(const Input& input, double* values) {
  size_t ell = input.integers[0];
  auto rows = successors(ell), columns = rows;
  *values = minor_of(input.parameters, ell, ell, rows.data(), columns.data());
}

EXPORT void derivative(const Input& input, const Output& output) {
  size_t ell = input.integers[0];
  auto rows = successors(ell), columns = rows;
  enzyme::__enzyme_autodiff<void>(minor_of, enzyme_dup, input.parameters, output.cleared(),
                                  enzyme_const, ell, enzyme_const, ell, enzyme_const, rows.data(),
                                  enzyme_const, columns.data());
}
