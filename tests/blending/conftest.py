import numpy as np
import pandas as pd
import pytest

import bagwood as bw
from bagwood.blending.problem import Problem
from bagwood.fitting.draws import plan_draws


@pytest.fixture(params=[0, 2, 3], ids=["numbers", "two classes", "three classes"])
def posed(request):
    """Training data with gaps, levels, pairs of levels and weights, and its problem."""
    rng, n = np.random.default_rng(0), 400
    X = pd.DataFrame({"a": rng.normal(size=n), "b": rng.exponential(size=n)})
    shop, day = rng.integers(35, size=n), rng.integers(3, size=n)
    y = np.sin(2 * X.a) + X.a * X.b + (shop % 2) * day + 0.3 * rng.normal(size=n)
    X = X.assign(b=X.b.mask(rng.random(n) < 0.1), shop=shop.astype(str), day=day.astype(str))
    model = bw.AutoForestClassifier() if request.param else bw.AutoForestRegressor()
    y = pd.qcut(y, request.param, labels=False) if request.param else y
    data = model.prepare(X, y, rng.integers(4, size=n))
    return data, Problem.of(data, plan_draws(model.recipe(), data, 0)[0])
