"""What to fit: an estimator's parameters, as parts that the fit puts together."""

from __future__ import annotations

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from ..bagging import Aggregator, Sampler, aggregators, samplers
from ..members import MemberRecipe
from ..tasks import Task


@dataclass(frozen=True, eq=False, kw_only=True)
class Recipe:
    """A kind of model. The defaults give one member on all rows.

    Attributes
    ----------
    task : type of Task
    members : MemberRecipe
    n_members : int
        The fit may raise one that is `AtLeast`.
    sampler : Sampler
    aggregator : Aggregator
    robust : bool
        Whether bags are drawn so that the aggregator can outvote wild targets.
    max_samples, max_features, class_weight, categorical_features, oob_score, quantiles, n_jobs, \
random_state
        As the estimators describe them.
    """

    task: type[Task]
    members: MemberRecipe
    n_members: int = 1
    sampler: Sampler = field(default_factory=samplers.Everything)
    aggregator: Aggregator = field(default_factory=aggregators.Mean)
    robust: bool = False
    max_samples: float | None = None
    max_features: Any = None
    class_weight: Any = None
    categorical_features: Any = "auto"
    oob_score: Any = False
    quantiles: bool = False
    n_jobs: int | None = None
    random_state: Any = None


def as_seed(random_state: Any) -> int:
    """The root seed. Without a `random_state` it follows NumPy's global one, as in scikit-learn."""
    if isinstance(random_state, Integral):
        return int(random_state)
    source = np.random if random_state is None else random_state
    return int.from_bytes(source.bytes(8), "little") >> 11  # 53 bits survive any JSON reader.
