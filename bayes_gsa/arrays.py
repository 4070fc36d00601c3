"""Names for the array types in signatures."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating]
type Ints = NDArray[np.integer]
type Bools = NDArray[np.bool_]

# Positions of some columns of the inputs, in increasing order.
type InputSet = tuple[int, ...]
