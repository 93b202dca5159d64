"""Print the table that the sweep reads: `python reference.py >reference.txt`, with mpmath installed.

A line is `family name outer precision slack | point | gradient | direction | hvp`. The last two are left out where
there is no second derivative, or none in range. Derivatives are central differences at 1600 digits, which give
the conventions at kinks by themselves: 0 at the tip of a cone, and half to each side of a tie.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from mpmath import mp

Real: TypeAlias = Any  # mpmath has no annotations
Matrix: TypeAlias = Any
Reals: TypeAlias = Sequence[Real]
Program: TypeAlias = Callable[[Reals], Real]
Precision: TypeAlias = Literal["f32", "f64", "both"]

mp.dps = 1600
STEP = mp.mpf(2) ** -1400
# Differences smaller than this are rounding, or the step's own error.
NOTHING = mp.mpf(2) ** -1200
WEIGHTS = (1, -2, 0.5, 3, -0.75)
DIRECTION = (0.5, -1, 0.75, 0.25, -0.5, 1.5, 1)
POINT = (1, 2, -0.5)
OFFSET = (0.5, -0.25, 0.75)


def weighted(elements: Reals) -> Real:
    return sum(element * WEIGHTS[at % len(WEIGHTS)] for at, element in enumerate(elements))


def by_columns(matrix: Matrix) -> Reals:
    return list(matrix.T)


def length(x: Reals) -> Real:
    return mp.sqrt(mp.fdot(x, x))


def unit(x: Reals) -> Reals:
    return [part / length(x) for part in x]


def halves(x: Reals) -> tuple[Reals, Reals]:
    return x[: len(x) // 2], x[len(x) // 2 :]


def cross(a: Reals, b: Reals) -> Reals:
    return [a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)]


def angle(a: Reals, b: Reals) -> Real:
    pairs = list(zip(unit(a), unit(b), strict=True))
    return 2 * mp.atan2(length([p - q for p, q in pairs]), length([p + q for p, q in pairs]))


def variance(x: Reals, ddof: int) -> Real:
    mean = sum(x) / len(x)
    return sum((element - mean) ** 2 for element in x) / (len(x) - ddof)


def turned(axis: Reals, point: Reals = POINT) -> Reals:
    """Rodrigues' formula."""
    turn = length(axis)
    once = cross(axis, point)
    twice = cross(axis, once)
    return [point[i] + mp.sinc(turn) * once[i] + mp.sinc(turn / 2) ** 2 / 2 * twice[i] for i in range(3)]


def versor(axis: Reals) -> Reals:
    half = length(axis) / 2
    return [*(part * mp.sinc(half) / 2 for part in axis), mp.cos(half)]


def versor_angle(q: Reals) -> Real:
    return 2 * mp.atan2(length(q[:3]), abs(q[3]))


def about_axis(x: Reals) -> Real:
    return weighted(turned([part * x[3] for part in unit(x[:3])]))


def euler(x: Reals) -> Real:
    return weighted(turned([0, 0, x[2]], turned([0, x[1], 0], turned([x[0], 0, 0]))))


def matrix(x: Reals, rows: int = 0) -> Matrix:
    columns = len(x) // (rows or int(len(x) ** 0.5))
    return mp.matrix([x[start : start + columns] for start in range(0, len(x), columns)])


def lower(x: Reals) -> Matrix:
    a = matrix(x)
    return mp.matrix([[a[i, j] if i >= j else 0 for j in range(a.cols)] for i in range(a.rows)])


def symmetric(x: Reals) -> Matrix:
    a = matrix(x)
    return mp.matrix([[a[max(i, j), min(i, j)] for j in range(a.cols)] for i in range(a.rows)])


def determinant(rows: Sequence[Reals]) -> Real:
    """By minors, since mpmath's own takes a nearly singular matrix for a singular one."""
    if not rows:
        return 1
    minors = ([[*row[:j], *row[j + 1 :]] for row in rows[1:]] for j in range(len(rows)))
    return sum((-1) ** j * rows[0][j] * determinant(minor) for j, minor in enumerate(minors))


def solved(a: Matrix) -> Real:
    return weighted(by_columns(a**-1 * mp.ones(a.rows, 1)))


def factors(a: Matrix) -> Real:
    side = min(a.rows, a.cols)
    for k in range(side):
        mp.swap_row(a, k, max((abs(a[i, k]), i) for i in range(k, a.rows))[1])
        for i in range(k + 1, a.rows):
            a[i, k] /= a[k, k]
            for j in range(k + 1, a.cols):
                a[i, j] -= a[i, k] * a[k, j]
    left = [a[i, j] if i > j else int(i == j) for j in range(side) for i in range(a.rows)]
    right = [a[i, j] if i <= j else 0 for j in range(a.cols) for i in range(side)]
    return weighted(left) * weighted(right)


def on_first(function: Callable[[Real], Real]) -> Program:
    return lambda x: function(x[0])


def on_complex(function: Callable[[Real, Real], Real]) -> Program:
    def program(x: Reals) -> Real:
        y = function(mp.mpc(x[0], x[1]), mp.mpc(x[-2], x[-1]))
        return y.real - 2 * y.imag

    return program


def on_one_complex(function: Callable[[Real], Real]) -> Program:
    return on_complex(lambda z, _: function(z))


CIRCULAR = ("sin", "cos", "tan", "asin", "acos", "atan")
HYPERBOLIC = tuple(f"{name}h" for name in CIRCULAR)
UNARY: dict[str, Callable[[Real], Real]] = {
    **{name: getattr(mp, name) for name in (*CIRCULAR, *HYPERBOLIC, "sqrt", "cbrt", "exp", "ln", "log10")},
    "exp2": lambda x: 2**x,
    "log2": lambda x: mp.log(x, 2),
}
PROGRAMS: dict[str, dict[str, Program]] = {
    "vector": {
        "norm": length,
        "normalize": lambda x: weighted(unit(x)),
        "distance": lambda x: length([a - b for a, b in zip(*halves(x), strict=True)]),
        "angle": lambda x: angle(*halves(x)),
        "dot": lambda x: mp.fdot(*halves(x)),
        "lerp": lambda x: weighted([a + (b - a) * x[0] for a, b in zip(*halves(x), strict=True)]),
        "cross": lambda x: weighted(cross(*halves(x))),
        "max": max,
        "amax": lambda x: max(map(abs, x)),
        "max_min": lambda x: max(x) * min(x),
        "amax_amin": lambda x: max(map(abs, x)) ** 2 + min(map(abs, x)) ** 2,
        "variance": lambda x: variance(x, 0),
    },
    "rotation": {
        "versor_angle": lambda x: versor_angle(versor(x)),
        "raw_angle": versor_angle,
        "matrix_angle": lambda x: versor_angle(versor(x)),
        "versor_error": lambda x: 2 * angle(versor(OFFSET), versor(x)),
        "matrix_error": lambda x: 2 * angle(versor(OFFSET), versor(x)),
        "plane": lambda x: (mp.sin(x[0]) * x[1] + mp.cos(x[0]) * x[2]) * x[0],
        "versor": lambda x: weighted(turned(x)),
        "matrix": lambda x: weighted(turned(x)),
        "versor_axis": about_axis,
        "matrix_axis": about_axis,
        "versor_euler": euler,
        "matrix_euler": euler,
    },
    "matrix": {
        "determinant": lambda x: determinant(matrix(x).tolist()),
        "lu_determinant": lambda x: determinant(matrix(x).tolist()),
        "inverse": lambda x: weighted(by_columns(matrix(x) ** -1)),
        "lu_solve": lambda x: solved(matrix(x)),
        "lower_solve": lambda x: solved(lower(x)),
        "cholesky_solve": lambda x: solved(symmetric(x)),
        "cholesky_determinant": lambda x: determinant(symmetric(x).tolist()),
        "ln_determinant": lambda x: mp.ln(determinant(symmetric(x).tolist())),
        "tall": lambda x: factors(matrix(x, 3)),
        "wide": lambda x: factors(matrix(x, 2)),
    },
    "reduction": {
        "std": lambda x: mp.sqrt(variance(x, 1)),
        "var": lambda x: variance(x, 1),
        "mean": lambda x: sum(x) / len(x),
        "product": mp.fprod,
        "std_axis": lambda x: variance(x[::2], 0) + variance(x[1::2], 0),
    },
    "elementwise": {
        **{name: on_first(function) for name, function in UNARY.items()},
        "div": lambda x: x[0] / x[1],
        "abs": lambda x: abs(x[0]),
        "hypot": length,
        "clamp": lambda x: min(max(x[0], -1), 1),
        "halves": lambda x: x[0] ** 2,
        "entropy": lambda x: x[0] * mp.ln(x[0]),
        "powi": lambda x: x[0] ** 3,
        "powf": lambda x: x[0] ** x[1],
        "log": lambda x: mp.log(x[0], x[1]),
        "recip": lambda x: 1 / x[0],
        "exp_m1": on_first(mp.expm1),
        "ln_1p": on_first(mp.log1p),
    },
    "complex": {
        **{name: on_one_complex(function) for name, function in UNARY.items()},
        "norm": length,
        "arg": lambda x: mp.atan2(x[1], x[0]),
        "mul": on_complex(lambda z, w: z * w),
        "div": on_complex(lambda z, w: z / w),
        "unscale": on_complex(lambda z, w: z / w.imag),
        "from_polar": on_one_complex(lambda z: z.real * mp.expj(z.imag)),
        "inv": on_one_complex(lambda z: 1 / z),
        "pow1": on_one_complex(lambda z: z),
        "pow2": on_one_complex(lambda z: z**2),
        "pow7": on_one_complex(lambda z: z**7),
        "pow-2": on_one_complex(lambda z: z**-2),
        "powf": on_complex(lambda z, w: z**w.imag),
        "powc": on_complex(lambda z, w: z**w),
        "expf": on_complex(lambda z, w: w.imag**z),
        "log": on_complex(lambda z, w: mp.ln(z) / mp.ln(w.imag)),
    },
}
OUTER: dict[str, Callable[[Real], Real]] = {
    "plain": lambda y: y,
    "square": lambda y: y * y,
    "bend": lambda y: (y - mp.pi) ** 2,
    "cos": mp.cos,
}


@dataclass(frozen=True)
class Case:
    family: str
    names: str
    point: Sequence[float]
    outer: str = "plain"
    precision: Precision = "both"
    slack: float = 1
    # The size of the direction, for each float or for all. Zero leaves second order out.
    pace: float | Sequence[float] = 1


def at_ends(case: Case, single: int, double: int) -> Iterator[Case]:
    """The case, and its point and direction times and over these powers of two."""
    yield case
    ends: tuple[tuple[Precision, int], ...] = (("f32", single), ("f64", double))
    for precision, exponent in ends:
        for scale in (2.0**exponent, 2.0**-exponent):
            yield replace(case, point=[x * scale for x in case.point], precision=precision, pace=scale)


def vector_cases() -> Iterator[Case]:
    three = (3, -1, 0.5)
    six = (3, 1, -0.5, 1, 2, 0.25)
    yield from at_ends(Case("vector", "norm normalize", three), 50, 450)
    yield from at_ends(Case("vector", "distance angle", six), 30, 250)
    yield Case("vector", "dot lerp cross max amax variance", six)
    # The plain functions lose these values to their squares.
    for scale in (2.0**-1000, 2.0**1000):
        yield Case("vector", "norm normalize", [x * scale for x in three], precision="f64", pace=0)
        yield Case("vector", "angle", [x * scale for x in six], precision="f64", pace=0)
    for scale in (2.0**-100, 2.0**100):
        yield Case("vector", "norm normalize", [x * scale for x in three], precision="f32", pace=0)
    yield Case("vector", "angle", (3e-120, 1e-120, 1e120, 2e120), precision="f64", pace=(1e-120, 1e-120, 1e120, 1e120))
    yield Case("vector", "norm amax", (0, 0, 0), pace=0)
    for outer in ("square", "cos"):
        yield Case("vector", "norm", (0, 0, 0), outer)
        yield Case("vector", "distance", three * 2, outer)
    yield Case("vector", "norm", (0, 0, 0), "square", "f64", pace=1e-200)
    for tie in ((2, 2), (0, 0), (2, -2)):
        yield Case("vector", "max_min amax_amin", tie)
    yield Case("vector", "max", (2, 1, 2), pace=0)
    yield Case("vector", "amax", (2, 1, -2), pace=0)
    for side, outer in ((1, "square"), (-1, "bend")):
        straight = (1, 2, -2, 2 * side, 4 * side, -4 * side)
        yield Case("vector", "angle", straight, pace=0)
        yield Case("vector", "angle", straight, outer)
        for bend in (2.0**-6, 2.0**-12, 2.0**-20):
            yield Case("vector", "angle", (1 + bend, *straight[1:]), pace=0)
        yield Case("vector", "angle", (1 + 2.0**-50, *straight[1:]), precision="f64", pace=0)
        yield Case("vector", "angle", (1, 1e-200, side, 0), precision="f64", pace=0)
        yield Case("vector", "angle", (1.125, *straight[1:]), outer, slack=30)


def rotation_cases() -> Iterator[Case]:
    for size in (0, 1e-11, 0.06, 0.07, 1, 3):
        yield Case("rotation", "versor matrix", [x * size for x in OFFSET])
    for turn in (0, 1e-7, 1.5):
        yield Case("rotation", "versor_axis matrix_axis", (2, -1, 0.5, turn))
    yield Case("rotation", "versor_euler matrix_euler plane", OFFSET)
    yield Case("rotation", "versor_euler matrix_euler plane", (0, 0, 0))
    angles = "versor_angle matrix_angle"
    yield Case("rotation", angles, OFFSET)
    yield Case("rotation", angles, (0, 0, 0), pace=0)
    yield Case("rotation", angles, (0, 0, 0), "square")
    yield Case("rotation", angles, (0, 0, 0), "cos")
    yield Case("rotation", "versor_error", OFFSET, "square")
    yield Case("rotation", "versor_error matrix_error", (1, 0, 0.5), "square")
    for size in (2.0**-8, 2.0**-11, 2.0**-20):
        yield Case("rotation", angles, [x * size for x in OFFSET], pace=0)
        yield Case("rotation", "versor_angle", [x * size for x in OFFSET], "square")
    for size in (1e-7, 2e-8, 1e-12):
        yield Case("rotation", angles, [x * size for x in OFFSET], precision="f64", pace=0)
    yield Case("rotation", angles, (1, 2, 2.2067), precision="f64", slack=1e4, pace=0)
    yield Case("rotation", "raw_angle", (1, 2, -2, 0), pace=0)
    yield Case("rotation", "raw_angle", (1, 2, -2, 0), "bend")
    yield Case("rotation", "raw_angle", (0, 0, 0, -2), "square")
    yield Case("rotation", "raw_angle", (1e-200, 2e-200, 0, 1), precision="f64", pace=0)


def matrix_cases() -> Iterator[Case]:
    determinants = "determinant lu_determinant"
    solves = "inverse lu_solve lower_solve cholesky_solve cholesky_determinant ln_determinant"
    yield from at_ends(Case("matrix", f"{determinants} {solves}", (2, 1, -3, 7), slack=4), 30, 250)
    yield Case("matrix", "tall wide", (0.75, -1.25, 2, 0.5, 1.75, -0.5))
    yield Case("matrix", determinants, (0,))
    yield Case("matrix", determinants, (0, 1, 0, 2))
    yield Case("matrix", determinants, (0, 1, 2, 0, 3, 5, 0, -1, 4))
    # The second pivot is zero, and then only rounding.
    yield Case("matrix", determinants, (1, 2, 3, 2, 4, 5, 4, 8, 7))
    yield Case("matrix", determinants, (0.1, 0.3, 3, 0.7, 2.1, 5, 0.3, 0.9, 7), precision="f64")
    left = ((1, 2, 0, 1), (3, -1, 2, 0), (0, 1, 1, 3), (2, 0, -1, 1))
    right = ((0, 0, 1, 2), (0, 3, 1, -1), (1, 1, 0, 2), (2, -1, 3, 1))
    for rank in range(5):
        elements = [sum(left[i][k] * right[k][j] for k in range(rank)) for i in range(4) for j in range(4)]
        yield Case("matrix", determinants, elements)
    sizes = (1e200, 1e-200, 1e200, 1e-200)
    diagonal = [sizes[i] if i == j else 0 for i in range(4) for j in range(4)]
    yield Case("matrix", determinants, diagonal, precision="f64", pace=diagonal)


def reduction_cases() -> Iterator[Case]:
    data = (1, -2, 0.5, 4)
    yield from at_ends(Case("reduction", "std var mean", data), 50, 450)
    yield Case("reduction", "std_axis product", data)
    steps: tuple[tuple[Precision, float], ...] = (("f64", 2.0**-54), ("f32", 2.0**-25))
    for precision, step in steps:
        nearly = [0.3125 + step * count for count in (0, 1, 0, -2, 0)]
        yield Case("reduction", "std", nearly, precision=precision, pace=0)
        yield Case("reduction", "var", nearly, precision=precision)
    yield Case("reduction", "std", (0.1,) * 3, precision="f64", pace=0)
    yield Case("reduction", "std", (0.1,) * 3, "square", "f64")
    yield Case("reduction", "std", (1e308,) * 3, "square", "f64")
    yield Case("reduction", "std", (3,) * 7, "square")
    yield Case("reduction", "std_axis", (3, 1, 3, 2, 3, 4))
    for zeros in ((2, 0, 3), (0, 2, 0), (0, 0, 0)):
        yield Case("reduction", "product", zeros)
    for factors in ((1e-300, 1e100, 1e-50, 1e200, 1e200, 1e-200), (1e200, 1e-100, 1e50, 1e-200, 1e-200, 1e250)):
        yield Case("reduction", "product", factors, precision="f64", pace=factors)


def elementwise_cases() -> Iterator[Case]:
    for x in (0, 1e-11, 0.75):
        yield Case("elementwise", "sin cos tan atan sinh cosh asinh exp exp2 exp_m1 ln_1p powi clamp", (x,))
        yield Case("elementwise", "asin acos tanh atanh", (x,))
    yield Case("elementwise", "asin acos atanh", (0.999999,))
    yield Case("elementwise", "acosh", (1.000001,))
    yield Case("elementwise", "tanh exp exp_m1 sinh cosh clamp", (-30,))
    yield Case("elementwise", "tanh exp exp_m1 sinh cosh", (-300,), precision="f64")
    yield from at_ends(Case("elementwise", "sqrt cbrt ln log2 log10 abs", (3,)), 100, 900)
    yield from at_ends(Case("elementwise", "recip atan asinh", (3,)), 50, 450)
    yield from at_ends(Case("elementwise", "div hypot", (3, 2)), 100, 900)
    yield Case("elementwise", "powf log", (3, 2.5))
    for x in (1e-200, 1e200):
        yield Case("elementwise", "entropy", (x,), precision="f64")
    for pace in (1, -1):
        yield Case("elementwise", "halves", (0,), pace=pace)
    yield Case("elementwise", "abs", (0,), pace=0)
    yield Case("elementwise", "abs", (0,), "square")
    yield Case("elementwise", "hypot", (0, 0), pace=0)
    yield Case("elementwise", "hypot", (0, 0), "square")


def complex_cases() -> Iterator[Case]:
    z = (0.75, -0.5)
    entire = "sin cos sinh cosh exp exp2"
    inverses = "asin acos atan asinh atanh acosh"
    yield Case("complex", f"{entire} {inverses} tan tanh from_polar pow7 pow-2", z)
    yield Case("complex", f"{entire} {inverses} tan tanh", (1e-11, -3e-12))
    yield Case("complex", f"{entire} tan tanh asin atan pow1 pow2 pow7", (0, 0))
    yield Case("complex", "sinh cosh exp tanh", (-30, 1))
    yield Case("complex", "sin cos tan", (1, 300), precision="f64")
    yield Case("complex", "asin acos acosh atanh", (1.000001, 3e-7))
    yield Case("complex", "asinh atan", (3e-7, -0.999999))
    yield Case("complex", inverses, (-(2.0**20), 2.0**19))
    yield Case("complex", "atan atanh acosh", (3e100, -1e100), precision="f64", pace=1e100)
    yield Case("complex", "asinh acosh", (3e200, -1e200), precision="f64", pace=1e200)
    yield from at_ends(Case("complex", "norm arg sqrt cbrt ln log2 log10 pow1 pow2", z), 100, 900)
    yield from at_ends(Case("complex", "inv", z), 50, 450)
    yield from at_ends(Case("complex", "mul div", (*z, 2, 1)), 100, 900)
    yield from at_ends(Case("complex", "unscale", (*z, 2)), 100, 900)
    yield Case("complex", "norm", (0, 0), pace=0)
    yield Case("complex", "norm", (0, 0), "square")
    yield Case("complex", "pow1 pow2 pow7 pow-2", (-1.5, 0))
    yield Case("complex", "powc", (*z, 2, 1))
    for exponent in (0, 1, 2, 2.5, -0.5):
        yield Case("complex", "powf", (*z, exponent))
    yield Case("complex", "powf", (0, 0, 2))
    yield Case("complex", "powf", (0, 0, 3.5))
    yield Case("complex", "powf", (1, 1e-8, 2.5))
    yield Case("complex", "powf", (3e-170, 1e-170, 2.5), precision="f64", slack=10, pace=(1e-170, 1e-170, 0))
    yield Case("complex", "expf log", (*z, 3))
    yield Case("complex", "expf", (2, 0, 1e-200), precision="f64", slack=10, pace=0)


def slopes(program: Program, point: Reals) -> Reals:
    def moved(at: int, step: Real) -> Real:
        return program([x + step if other == at else x for other, x in enumerate(point)])

    return [(moved(at, STEP) - moved(at, -STEP)) / (2 * STEP) for at in range(len(point))]


def rounded(x: float, precision: Precision) -> float:
    return x if precision == "f64" else float(struct.unpack("f", struct.pack("f", x))[0])


def are_in_range(values: Reals, precision: Precision) -> bool:
    largest = max(map(abs, values))
    bound = 1e305 if precision == "f64" else 1e36
    return bool(largest < NOTHING or 1 / bound < largest < bound)


def printed(values: Reals, digits: int | None = None) -> str:
    texts = (f"{float(x):.{digits}g}" if digits else repr(float(x)).removesuffix(".0") for x in values)
    return " ".join("0" if text == "-0" else text for text in texts)


def line(case: Case, name: str) -> str:
    def program(x: Reals) -> Real:
        return OUTER[case.outer](PROGRAMS[case.family][name](x))

    point = [mp.mpf(rounded(x, case.precision)) for x in case.point]
    paces = case.pace if isinstance(case.pace, Sequence) else [case.pace] * len(point)
    direction = [pace * DIRECTION[at % len(DIRECTION)] for at, pace in enumerate(paces)]
    digits = 8 if case.precision == "f32" else None
    gradient = slopes(program, point)
    assert are_in_range(gradient, case.precision), case
    fields = [f"{case.family} {name} {case.outer} {case.precision} {case.slack:g}", printed(point)]
    fields.append(printed(gradient, digits))
    if any(direction):
        step = STEP / max(map(abs, direction))
        ahead, behind = (
            slopes(program, [x + h * v for x, v in zip(point, direction, strict=True)]) for h in (step, -step)
        )
        hvp = [(a - b) / (2 * step) for a, b in zip(ahead, behind, strict=True)]
        if are_in_range(hvp, case.precision):
            fields += [printed(direction), printed(hvp, digits)]
    return "|".join(fields)


def main() -> None:
    for cases in (vector_cases, rotation_cases, matrix_cases, reduction_cases, elementwise_cases, complex_cases):
        for case in cases():
            for name in case.names.split():
                print(line(case, name))


if __name__ == "__main__":
    main()
