"""Six oversamplers for imbalanced-learn's Pipeline. Each takes a class of any size, even one row.

>>> import numpy as np
>>> rows, labels = np.arange(16.0).reshape(8, 2), [0] * 6 + [1] * 2
>>> np.bincount(MWMOTE(random_state=0).fit_resample(rows, labels)[1]).tolist()
[6, 6]
"""

from sideband.training.samplers.base import SMOTE
from sideband.training.samplers.borderline import BorderlineSMOTE
from sideband.training.samplers.density import DensitySMOTE
from sideband.training.samplers.majority_weighted import MWMOTE
from sideband.training.samplers.safe_level import RelocatingSMOTE, SafeLevelSMOTE

__all__ = [
    "MWMOTE",
    "SMOTE",
    "BorderlineSMOTE",
    "DensitySMOTE",
    "RelocatingSMOTE",
    "SafeLevelSMOTE",
]
