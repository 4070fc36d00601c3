"""Functions of the exponential that vectorise, for the loops that spend their time in them.

On processors without AVX-512 they are several times as fast as NumPy's.
"""

import math

from bayes_gsa.arrays import Floats
from bayes_gsa.jit import kernel

# Nothing that is exponentiated here matters beyond this.
REACH = 48.0


@kernel
def _exp(value: float) -> float:
    """exp(v) = exp(v / 256)^256, by a short series, to a relative error of 1e-11."""
    v = min(max(value, -REACH), REACH) * (1 / 256)
    e = 1 / 720 + v * (1 / 5040 + v * (1 / 40320 + v * (1 / 362880)))
    e = 1 + v * (1 + v * (1 / 2 + v * (1 / 6 + v * (1 / 24 + v * (1 / 120 + v * e)))))
    for _ in range(8):
        e *= e
    return e


@kernel
def exponentiate(values: Floats) -> Floats:
    """Replace a contiguous array by exp(values), and return it."""
    flat = values.reshape(-1)
    for i in range(len(flat)):
        flat[i] = _exp(flat[i])
    return values


@kernel
def matern(squared: Floats) -> Floats:
    """Replace a contiguous array of r^2 by the correlation (1 + r + r^2 / 3) exp(-r)."""
    flat = squared.reshape(-1)
    for i in range(len(flat)):
        r = math.sqrt(abs(flat[i]))
        flat[i] = (1 + r + r * r * (1 / 3)) * _exp(-r)
    return squared
