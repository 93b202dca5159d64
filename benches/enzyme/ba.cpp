// src/problems/ba.rs, line by line. Integers: n, m, p. Parameters: the cameras, the points, the
// weights. Constants: the features.
// With BATCHED, one pass of Enzyme's vector mode gives both rows of an observation.
#include <cmath>

#include "problem.h"

extern "C" int enzyme_width;

constexpr size_t CAMERA_PARAMETERS = 11, BLOCK_WIDTH = CAMERA_PARAMETERS + 3 + 1;

INLINE double dot(const double* a, const double* b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

INLINE void cross(const double* a, const double* b, double* product) {
  product[0] = a[1] * b[2] - a[2] * b[1];
  product[1] = a[2] * b[0] - a[0] * b[2];
  product[2] = a[0] * b[1] - a[1] * b[0];
}

INLINE void rotate(const double* rotation, const double* v, double* y) {
  double squared_angle = dot(rotation, rotation), across[3];
  if (squared_angle == 0) {
    cross(rotation, v, across);
    for (int j = 0; j < 3; j++) y[j] = v[j] + across[j];
    return;
  }
  double angle = std::sqrt(squared_angle), sin = std::sin(angle), cos = std::cos(angle);
  double axis[3] = {rotation[0] / angle, rotation[1] / angle, rotation[2] / angle};
  cross(axis, v, across);
  double along = dot(axis, v) * (1.0 - cos);
  for (int j = 0; j < 3; j++) y[j] = v[j] * cos + across[j] * sin + axis[j] * along;
}

static void reprojection_error(const double* __restrict camera, const double* __restrict point,
                               const double* __restrict weight, const double* __restrict feature,
                               double* __restrict error) {
  double v[3] = {point[0] - camera[3], point[1] - camera[4], point[2] - camera[5]}, y[3];
  rotate(camera, v, y);
  double z[2] = {y[0] / y[2], y[1] / y[2]};
  double rho = z[0] * z[0] + z[1] * z[1];
  double scale = camera[6] * (1.0 + camera[9] * rho + camera[10] * rho * rho);
  error[0] = *weight * (scale * z[0] + camera[7] - feature[0]);
  error[1] = *weight * (scale * z[1] + camera[8] - feature[1]);
}

static double weight_error(double weight) { return 1.0 - weight * weight; }

struct Scene {
  size_t n, m, p, first_point, first_weight;
  const double *cameras, *points, *weights, *features;

  explicit Scene(const Input& input)
      : n(input.integers[0]),
        m(input.integers[1]),
        p(input.integers[2]),
        first_point(CAMERA_PARAMETERS * n),
        first_weight(first_point + 3 * m),
        cameras(input.parameters),
        points(cameras + first_point),
        weights(cameras + first_weight),
        features(input.constants) {}
};

EXPORT void objective(const Input& input, double* values) {
  const Scene s(input);
  for (size_t i = 0; i < s.p; i++) {
    reprojection_error(s.cameras + CAMERA_PARAMETERS * (i % s.n), s.points + 3 * (i % s.m),
                       s.weights + i, s.features + 2 * i, values + 2 * i);
  }
  for (size_t i = 0; i < s.p; i++) values[2 * s.p + i] = weight_error(s.weights[i]);
}

// Writes an observation's two rows. They are summed on the stack, where they can live in registers.
INLINE void write_block(const double* camera, const double* point, const double* weight,
                        const double* feature, double* __restrict block) {
  constexpr size_t POINT = CAMERA_PARAMETERS, WEIGHT = BLOCK_WIDTH - 1;
  double rows[2][BLOCK_WIDTH] = {}, seeds[2][2] = {{1, 0}, {0, 1}}, error[2];
#ifdef BATCHED
  enzyme::__enzyme_autodiff<void>(reprojection_error, enzyme_width, 2, enzyme_dup, camera,
                                  &rows[0][0], &rows[1][0], enzyme_dup, point, &rows[0][POINT],
                                  &rows[1][POINT], enzyme_dup, weight, &rows[0][WEIGHT],
                                  &rows[1][WEIGHT], enzyme_const, feature, enzyme_dupnoneed, error,
                                  &seeds[0][0], &seeds[1][0]);
#else
  for (int row = 0; row < 2; row++) {
    enzyme::__enzyme_autodiff<void>(reprojection_error, enzyme_dup, camera, &rows[row][0],
                                    enzyme_dup, point, &rows[row][POINT], enzyme_dup, weight,
                                    &rows[row][WEIGHT], enzyme_const, feature, enzyme_dupnoneed,
                                    error, &seeds[row][0]);
  }
#endif
  for (int row = 0; row < 2; row++) std::copy_n(rows[row], BLOCK_WIDTH, block + row * BLOCK_WIDTH);
}

EXPORT void derivative(const Input& input, const Output& output) {
  const Scene s(input);
  size_t* __restrict offsets = output.indices;
  size_t* __restrict columns = offsets + 3 * s.p + 1;
  double* __restrict values = output.numbers;

  size_t end = offsets[0] = 0;
  for (size_t i = 0; i < s.p; i++) {
    size_t camera = i % s.n, point = i % s.m;
    write_block(s.cameras + CAMERA_PARAMETERS * camera, s.points + 3 * point, s.weights + i,
                s.features + 2 * i, values + end);
    for (size_t row = 0; row < 2; row++) {
      for (size_t j = 0; j < CAMERA_PARAMETERS; j++) columns[end++] = CAMERA_PARAMETERS * camera + j;
      for (size_t j = 0; j < 3; j++) columns[end++] = s.first_point + 3 * point + j;
      columns[end++] = s.first_weight + i;
      offsets[2 * i + row + 1] = end;
    }
  }
  for (size_t i = 0; i < s.p; i++) {
    values[end] = enzyme::__enzyme_autodiff<double>(weight_error, s.weights[i]);
    columns[end++] = s.first_weight + i;
    offsets[2 * s.p + i + 1] = end;
  }
}
