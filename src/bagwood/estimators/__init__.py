"""The scikit-learn estimators, and how the packages above read a fitted one.

Names load on first use, so that a forest does not import what only single trees need.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
