"""The blended forest: forests, an additive model and boosted trees, weighed out of bag.

``recipe`` has the steps of a fit, and ``blend`` its result. Each part is fitted to a ``Problem``,
and gives *scores* on that problem's ``Scale``, where they can be added. The recipe is not
imported here, so that opening a stored model does not load SciPy's optimisers.
"""

from .additive import Additive
from .blend import Blend, Part
from .parts import Parts

__all__ = ["Additive", "Blend", "Part", "Parts"]
