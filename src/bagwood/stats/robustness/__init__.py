"""How the resample size m trades robustness for efficiency, and how to choose it.

Throughout, ``estimator`` is ``"bagged_median"`` or ``"bragged_mean"``.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
