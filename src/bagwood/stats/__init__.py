"""Bagged and bragged statistics: simulated for any statistic, exact where a formula exists."""

import lazy_loader

# The exact quantiles need no Numba, and simulated estimates no SciPy: each loads what it uses.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
