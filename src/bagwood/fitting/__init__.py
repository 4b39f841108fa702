"""The one fit: from a ``Recipe`` and the training data to the ``Fitted`` state of a model."""

from .fit import fit
from .fitted import Fitted, TrainingFacts, fitted_state, supervised_state
from .reading import read_training, reread_training, reread_weights
from .recipe import Recipe, as_seed

__all__ = [
    "Fitted",
    "Recipe",
    "TrainingFacts",
    "as_seed",
    "fit",
    "fitted_state",
    "read_training",
    "reread_training",
    "reread_weights",
    "supervised_state",
]
