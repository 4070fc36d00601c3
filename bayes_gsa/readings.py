"""Two extreme readings of a residual, which the runs can make unlikely but cannot rule out.

It may be noise and nothing else. Or it may all be misfit, too fine for the runs to resolve, as
along an edge, where every input that matters takes part.
"""

import numpy as np

from bayes_gsa.arrays import Floats
from bayes_gsa.fit import Residual

# Each pair holds the value where the errors look like noise, and where they look like misfit.
NOISE_CHANCE = (0.3, 0.1)
MISFIT_CHANCE = (0.0, 0.6)
STRUCTURE_KEPT = (0.4, 1.0)
# Where nothing is explained, the errors are only the output, and their look says little.
BLIND_MISFIT_CHANCE = 0.25
MUCH_MISSED = 0.2
LOG_DEPTHS = (1.0, 5.0)


def with_readings(
    residual: Residual, y: Floats, held_out: Floats, rng: np.random.Generator, least: float = 0.0
) -> Residual:
    """The residual with some draws given over to each reading, from held-out predictions of y (n,).

    At least the share `least` is known to be structure.
    """
    errors = ((y - held_out) / y.std())[np.isfinite(held_out)]
    missed = min(np.mean(errors**2), 1)
    # Noise can be uneven too, so where much is missed, the fit itself must have seen structure.
    seen = max(np.median(residual.structure) ** 2, 1 - missed / MUCH_MISSED)
    like_misfit = unevenness(errors) * seen
    noise, misfit, kept = (
        np.interp(like_misfit, (0, 1), ends)
        for ends in (NOISE_CHANCE, MISFIT_CHANCE, STRUCTURE_KEPT)
    )
    misfit += BLIND_MISFIT_CHANCE * missed**8

    # The same even sequence for every fit, so that the parts of one output are read alike.
    turns = (0.5 + np.arange(len(residual.variance)) * (np.sqrt(5) - 1) / 2) % 1
    structure = least + (residual.structure - least) * kept * (turns > noise)
    is_misfit = turns > 1 - misfit
    depths = np.exp(is_misfit * rng.uniform(*LOG_DEPTHS, len(turns)))
    involvement = 1 - (1 - residual.involvement.clip(0, 1)) ** depths[:, None]
    # An edge is fitted so as to pass between the runs, where the error may be twice as large.
    variance = residual.variance * (1 + like_misfit * is_misfit * rng.random(len(turns)))
    return Residual(variance, np.where(is_misfit, 1.0, structure), involvement)


def unevenness(errors: Floats) -> float:
    """From 0 for normal errors (n,) to 1 for those whose kurtosis is plainly and surely higher."""
    squares = errors**2 / (np.mean(errors**2) + 1e-300)
    unit = max(4 * np.sqrt(24 / len(errors)), 2)
    return float(np.clip((np.mean(squares**2) - 3) / unit - 0.25, 0, 1))
