// src/problems/ht, line by line, for inputs that have `us` and are not mirrored.
// Integers: the counts of vertices, triangles and points, then the parents (a root is its own), the
// triangles and the correspondences. Parameters: theta, us. Constants: the base relatives, the
// inverse base absolutes, the base positions, the weights, the points.
// WIDTH is how many columns one pass of Enzyme's vector mode gives.
#include <cmath>
#include <utility>
#include <vector>

#include "problem.h"

#ifndef WIDTH
#define WIDTH 1
#endif

extern "C" int enzyme_width;

constexpr size_t BONES = 22, POSE_PARAMETERS = 26, COLUMNS = 2 + POSE_PARAMETERS;

// Matrices are flat, by rows.
INLINE void product(const double* __restrict a, const double* __restrict b, double* __restrict c) {
  for (int i = 0; i < 4; i++) {
    for (int j = 0; j < 4; j++) {
      double sum = 0;
      for (int k = 0; k < 4; k++) sum += a[4 * i + k] * b[4 * k + j];
      c[4 * i + j] = sum;
    }
  }
}

INLINE void bone_transforms(const double* theta, const size_t* parents, const double* base_relatives,
                            const double* inverse_base_absolutes, double* transforms) {
  double flexion[BONES] = {}, abduction[BONES] = {};
  for (size_t finger = 0; finger < 5; finger++) {
    size_t angle = 6 + 4 * finger, bone = 2 + 4 * finger;
    flexion[bone] = theta[angle];
    abduction[bone] = theta[angle + 1];
    flexion[bone + 1] = theta[angle + 2];
    flexion[bone + 2] = theta[angle + 3];
  }

  double absolutes[16 * BONES];
  for (size_t bone = 0; bone < BONES; bone++) {
    double sin_x = std::sin(flexion[bone]), cos_x = std::cos(flexion[bone]);
    double sin_z = std::sin(abduction[bone]), cos_z = std::cos(abduction[bone]);
    double joint[16] = {cos_z, -sin_z * cos_x, sin_z * sin_x,  0,  //
                        sin_z, cos_z * cos_x,  -cos_z * sin_x, 0,  //
                        0,     sin_x,          cos_x,          0,  //
                        0,     0,              0,              1};
    double relative[16], *absolute = absolutes + 16 * bone;
    product(base_relatives + 16 * bone, joint, relative);
    if (parents[bone] == bone) {
      for (int j = 0; j < 16; j++) absolute[j] = relative[j];
    } else {
      product(absolutes + 16 * parents[bone], relative, absolute);
    }
    product(absolute, inverse_base_absolutes + 16 * bone, transforms + 16 * bone);
  }
}

INLINE void rotation_about(const double* r, double* rotation) {
  double angle = std::sqrt(r[0] * r[0] + r[1] * r[1] + r[2] * r[2]);
  if (angle < 1e-4) {
    for (int j = 0; j < 9; j++) rotation[j] = j % 4 == 0;
    return;
  }
  double x = r[0] / angle, y = r[1] / angle, z = r[2] / angle;
  double sin = std::sin(angle), cos = std::cos(angle), versine = 1.0 - cos;
  double entries[9] = {
      x * x * versine + cos,     x * y * versine - z * sin, x * z * versine + y * sin,
      x * y * versine + z * sin, y * y * versine + cos,     y * z * versine - x * sin,
      x * z * versine - y * sin, y * z * versine + x * sin, z * z * versine + cos};
  for (int j = 0; j < 9; j++) rotation[j] = entries[j];
}

static void residuals(const double* __restrict parameters, const size_t* __restrict integers,
                      const double* __restrict constants, double* __restrict vertices,
                      double* __restrict result) {
  size_t vertex_count = integers[0], point_count = integers[2];
  const size_t *parents = integers + 3, *triangles = parents + BONES;
  const size_t* correspondences = triangles + 3 * integers[1];
  const double *theta = parameters, *us = theta + POSE_PARAMETERS;
  const double *base_positions = constants + 32 * BONES, *weights = base_positions + 4 * vertex_count;
  const double* points = weights + BONES * vertex_count;

  double transforms[16 * BONES], rotation[9];
  bone_transforms(theta, parents, constants, constants + 16 * BONES, transforms);
  rotation_about(theta, rotation);
  for (size_t vertex = 0; vertex < vertex_count; vertex++) {
    const double* base = base_positions + 4 * vertex;
    double skinned[3] = {};
    for (size_t bone = 0; bone < BONES; bone++) {
      double weight = weights[vertex * BONES + bone];
      for (int j = 0; j < 3; j++) {
        const double* row = transforms + 16 * bone + 4 * j;
        skinned[j] +=
            weight * (row[0] * base[0] + row[1] * base[1] + row[2] * base[2] + row[3] * base[3]);
      }
    }
    for (int j = 0; j < 3; j++) {
      const double* row = rotation + 3 * j;
      vertices[3 * vertex + j] =
          row[0] * skinned[0] + row[1] * skinned[1] + row[2] * skinned[2] + theta[3 + j];
    }
  }

  for (size_t i = 0; i < point_count; i++) {
    const size_t* corners = triangles + 3 * correspondences[i];
    size_t a = 3 * corners[0], b = 3 * corners[1], c = 3 * corners[2];
    double u = us[2 * i], v = us[2 * i + 1];
    for (int j = 0; j < 3; j++) {
      double matched = u * vertices[a + j] + v * vertices[b + j] + (1.0 - u - v) * vertices[c + j];
      result[3 * i + j] = points[3 * i + j] - matched;
    }
  }
}

EXPORT void objective(const Input& input, double* values) {
  std::vector<double> vertices(3 * input.integers[0]);
  residuals(input.parameters, input.integers, input.constants, vertices.data(), values);
}

// WIDTH arrays of one length.
struct Lanes {
  size_t length;
  std::vector<double> numbers;
  explicit Lanes(size_t length) : length(length), numbers(WIDTH * length) {}
  double* operator[](size_t lane) { return numbers.data() + lane * length; }
};

template <size_t... LANE>
static void write_jacobian(const Input& input, double* jacobian, std::index_sequence<LANE...>) {
  static_assert(COLUMNS % WIDTH == 0);
  size_t point_count = input.integers[2];
  std::vector<double> vertices(3 * input.integers[0]), result(3 * point_count);
  Lanes directions(POSE_PARAMETERS + 2 * point_count), vertices_tan(vertices.size()),
      result_tan(result.size());
  for (size_t first = 0; first < COLUMNS; first += WIDTH) {
    std::fill(directions.numbers.begin(), directions.numbers.end(), 0.0);
    for (size_t lane = 0; lane < WIDTH; lane++) {
      size_t column = first + lane;
      if (column >= 2) {
        directions[lane][column - 2] = 1;
      } else {
        for (size_t i = 0; i < point_count; i++) directions[lane][POSE_PARAMETERS + 2 * i + column] = 1;
      }
    }
    enzyme::__enzyme_fwddiff<void>(residuals, enzyme_width, WIDTH, enzyme_dup, input.parameters,
                                   directions[LANE]..., enzyme_const, input.integers, enzyme_const,
                                   input.constants, enzyme_dup, vertices.data(),
                                   vertices_tan[LANE]..., enzyme_dupnoneed, result.data(),
                                   result_tan[LANE]...);
    for (size_t row = 0; row < result.size(); row++) {
      for (size_t lane = 0; lane < WIDTH; lane++)
        jacobian[row * COLUMNS + first + lane] = result_tan[lane][row];
    }
  }
}

EXPORT void derivative(const Input& input, const Output& output) {
  write_jacobian(input, output.numbers, std::make_index_sequence<WIDTH>());
}
