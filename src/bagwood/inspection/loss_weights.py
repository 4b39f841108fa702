"""How much each row counts in a loss that judges what the model was asked to learn."""

import numpy as np
from numpy.typing import NDArray

from ..bagging import Resampling, samplers
from ..tasks.class_weights import balance


def loss_weights(resampling: Resampling) -> NDArray[np.float64]:
    """Sample weights times class weights, with the classes evened out if the sampler does that.

    Class weights and the balanced sampler shift the probabilities on purpose. An unweighted loss
    would count that as error, and reward whatever undoes it.
    """
    weights = np.ones(resampling.n_rows) if resampling.weights is None else resampling.weights
    sampler = resampling.sampler
    if isinstance(sampler, samplers.Balanced) and sampler.strata is None:
        classes = np.ravel(np.asarray(resampling.strata))
        weights = weights * balance(classes, weights)[classes]
    return weights / weights.max()


def weighted_name(
    loss: str, weights: NDArray[np.float64], sample_weight: NDArray[np.float64] | None
) -> str:
    """The name of a loss under these `loss_weights`, which says if classes are weighted."""
    plain = 1 if sample_weight is None else sample_weight / sample_weight.max()
    return loss if np.allclose(weights, plain) else f"class-weighted {loss}"
