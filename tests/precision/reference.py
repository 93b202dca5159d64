"""Writes the first three derivatives of each float operation, from mpmath, for `main.rs` beside this.

Run it as `python3 reference.py > reference.txt`. A line is a width, a case, `x`, `p` and the derivatives by `x`.
"""

import struct
from collections.abc import Callable, Iterator

import mpmath as mp

Function = Callable[[mp.mpf, mp.mpf], mp.mpf]

CASES: dict[str, Function] = {
    "recip": lambda x, p: 1 / x,
    "over": lambda x, p: p / x,
    "ln_of_over": lambda x, p: mp.log(p / x),
    "sqrt": lambda x, p: mp.sqrt(x),
    "cbrt": lambda x, p: mp.sign(x) * mp.cbrt(abs(x)),
    "cube": lambda x, p: x**3,
    "inverse_square": lambda x, p: x**-2,
    "base": lambda x, p: x**p,
    "exponent": lambda x, p: p**x,
    "own_power": lambda x, p: x**x,
    "hypot": lambda x, p: mp.hypot(x, p),
    "exp": lambda x, p: mp.exp(x),
    "exp2": lambda x, p: 2**x,
    "exp_m1": lambda x, p: mp.exp(x),
    "ln": lambda x, p: mp.log(x),
    "ln_1p": lambda x, p: mp.log1p(x),
    "log2": lambda x, p: mp.log(x, 2),
    "log10": lambda x, p: mp.log10(x),
    "log": lambda x, p: mp.log(x, p),
    "log_base": lambda x, p: mp.log(p, x),
    "sin": lambda x, p: mp.sin(x),
    "cos": lambda x, p: mp.cos(x),
    "tan": lambda x, p: mp.tan(x),
    "asin": lambda x, p: mp.asin(x),
    "acos": lambda x, p: mp.acos(x),
    "atan": lambda x, p: mp.atan(x),
    "atan2_rise": lambda x, p: mp.atan2(x, p),
    "atan2_run": lambda x, p: mp.atan2(p, x),
    "sinh": lambda x, p: mp.sinh(x),
    "cosh": lambda x, p: mp.cosh(x),
    "tanh": lambda x, p: mp.tanh(x),
    "asinh": lambda x, p: mp.asinh(x),
    "acosh": lambda x, p: mp.acosh(x),
    "atanh": lambda x, p: mp.atanh(x),
}
SECOND_OPERANDS = {"over": [3.0], "ln_of_over": [3.0], "base": [2.5, -0.25], "exponent": [2.5], "log": [3.0]}
SECOND_OPERANDS |= {"log_base": [3.0], "hypot": [2.0], "atan2_rise": [2.0], "atan2_run": [2.0]}
EXPONENTIAL = {"exponent", "own_power", "exp", "exp2", "exp_m1", "sinh", "cosh", "tanh"}
# For each width: the largest float, and the sizes that are tried with either sign.
WIDTHS = {
    32: (3.4e38, [0.0, 1e-30, 1e-12, 1e-4, 0.3, 0.75, 1 - 2.0**-20, 1 + 2.0**-20, 4.0, 30.0, 80.0, 1e12, 1e30]),
    64: (1.7e308, [0.0, 1e-290, 1e-100, 1e-9, 0.3, 0.75, 1 - 2.0**-45, 1 + 2.0**-45, 4.0, 30.0, 700.0, 1e100, 1e290]),
}


def rounded(number: float, width: int) -> float:
    return float(struct.unpack("f", struct.pack("f", number))[0]) if width == 32 else number


def derivatives(function: Function, x: float, p: float, largest: float) -> list[float] | None:
    """None where the function is not real, finite and smooth."""
    step = mp.mpf(abs(x) or 1) * mp.mpf(10) ** -700
    try:
        around = [function(x + k * step, mp.mpf(p)) for k in (-2, -1, 0, 1, 2)]
    except ZeroDivisionError:
        return None
    if not all(isinstance(y, mp.mpf) and abs(y) < largest for y in around):
        return None
    far_left, left, middle, right, far_right = around
    first = (right - left) / (2 * step)
    second = (right - 2 * middle + left) / step**2
    third = (far_right - 2 * right + 2 * left - far_left) / (2 * step**3)
    return None if x == 0 and abs(first) > largest else [float(first), float(second), float(third)]


def lines() -> Iterator[str]:
    for width, (largest, sizes) in WIDTHS.items():
        points = sorted({rounded(sign * size, width) + 0.0 for size in sizes for sign in (1, -1)})
        for name, function in CASES.items():
            for p in SECOND_OPERANDS.get(name, [0.0]):
                for x in points:
                    is_too_far = name in EXPONENTIAL and abs(x) > 1000
                    if not is_too_far and (found := derivatives(function, x, p, largest)):
                        yield " ".join([str(width), name, *map(repr, [x, p, *found])])


if __name__ == "__main__":
    mp.mp.dps = 4000
    print("\n".join(lines()))
