"""Multiple-testing correction within families of tests."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.stats import false_discovery_control

from mltc.stats.exact_tests import Floats


def correct_p_values(
    p_values: Floats, family_ids: NDArray[np.integer], method: Literal["bonferroni", "benjamini_hochberg"]
) -> Floats:
    """Corrects each p-value among those with the same family id. NaN stays NaN and is not counted as a test."""
    corrected = np.full(len(p_values), np.nan)
    tested = np.flatnonzero(~np.isnan(p_values))
    tested = tested[np.argsort(family_ids[tested], kind="stable")]
    for family in np.split(tested, np.flatnonzero(np.diff(family_ids[tested])) + 1):
        if method == "bonferroni":
            corrected[family] = np.minimum(p_values[family] * len(family), 1)
        else:
            corrected[family] = false_discovery_control(p_values[family])
    return corrected
