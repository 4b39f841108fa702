import numpy as np
import pytest

from bagwood.bagging import Resampling, Threads, fit_ensemble, samplers
from bagwood.trees import Growth, TrainingSet, TreeLearner


@pytest.fixture(scope="session")
def grow():
    """Grow trees on all rows and all features unless told otherwise. Integers are classes."""

    def grow(X, y, n_trees=1, *, n_levels=None, weights=None, bootstrap=False, **options):
        X, y = np.asarray(X, getattr(X, "dtype", float)), np.asarray(y)
        n_classes = int(y.max()) + 1 if y.dtype.kind == "i" else 0
        training = TrainingSet(X, n_levels or [0] * X.shape[1], y, n_classes)
        learner = TreeLearner(training, Growth(**{"max_features": X.shape[1]} | options))
        sampler = samplers.Bootstrap() if bootstrap else samplers.Everything()
        resampling = Resampling(sampler, len(X), seed=0, weights=weights)
        return fit_ensemble(learner, resampling, n_trees, executor=Threads(2))[0]

    return grow
