"""Bootstrap aggregation: fast forests, and bagging for any learner or statistic.

Names load on first use, so that importing the package costs almost nothing.
They are listed in ``__init__.pyi``, where type checkers find them too.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
