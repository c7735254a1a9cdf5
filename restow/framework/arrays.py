"""The arrays that steps take and give. Each has one entry per host."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Rows: TypeAlias = NDArray[np.intp]  # positions in a snapshot's columns, ascending
Mask: TypeAlias = NDArray[np.bool_]
Amounts: TypeAlias = NDArray[np.int64]
Scores: TypeAlias = NDArray[Any]  # whole or fractional numbers
