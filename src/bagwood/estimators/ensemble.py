"""What forests and bagged learners share: resampling, warm starts and out-of-bag results."""

from __future__ import annotations

import inspect
import sys
import time
import warnings
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from ..bagging import (
    Aggregator,
    OutOfBag,
    Resampling,
    Sampler,
    Truth,
    aggregators,
    as_aggregator,
    as_sampler,
    samplers,
)
from ..fitting.oob_summary import OutOfBagSummary
from ..tasks.scores import scored_rows
from ..uncertainty.calibration import Calibration
from ..uncertainty.intervals import predict_interval
from ..uncertainty.quantiles import LeafTargets
from .base import Classifier, Floats, Model, Regressor, split_outputs
from .dask_inputs import lazy_on_dask
from .fitted import Fitted, Training, fitted_state
from .learners import as_indexable, take
from .parameters import as_seed
from .settings import Configured
from .training import TrainingData


@dataclass(frozen=True)
class Plan:
    """What a fit is to do: the arguments of the engine's ``fit_ensemble`` that all share."""

    resampling: Resampling
    n_members: int
    truth: Truth | None
    aggregator: Aggregator
    fitted: Any


@dataclass(eq=False, repr=False)
class Ensemble(Model):
    """Members fitted to resamples, and aggregated."""

    if TYPE_CHECKING:  # Subclasses declare it, as its place among the arguments differs.
        n_estimators: int

    _: KW_ONLY
    max_samples: float | None = None
    bootstrap: bool = True
    sampler: Any = None
    aggregate: Any = "mean"
    oob_score: Any = "auto"
    categorical_features: Any = "auto"
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    def fit_prepared(self, data: TrainingData, **fit_params: Any) -> Self:
        """The second half of ``fit``: fit to what ``prepare`` returned."""
        self._check_parameters()
        started, earlier = time.perf_counter(), self._continued()
        sampler, aggregator = self._sampler(), self._aggregator(data)
        seed = as_seed(self.random_state) if earlier is None else earlier.training.seed
        most_in_bag = None
        if aggregator.breakdown and not data.target.classes:
            most_in_bag = 0.6 * max(aggregator.breakdown, 0.2)
            if self.sampler is None and not self.bootstrap:
                sampler = samplers.Subsample()
        resampling, training = data.resample(
            sampler,
            self.max_samples,
            seed,
            self._class_weight(),
            most_in_bag,
            earlier and earlier.training,
        )
        if earlier is not None:
            training = self._extend(earlier, sampler, training)
        judged = self._wants_out_of_bag(resampling.leaves_rows_out, training.repeatable)
        truth = Truth(data.y, data.n_classes, data.weights) if judged else None
        plan = Plan(resampling, self.n_estimators, truth, aggregator, earlier and earlier.members)
        members, oob_rows = self._fit_members(data, plan, **fit_params)
        state = self._state(data, members, sampler, aggregator, training, oob_rows)
        kept = self._leaf_targets(members, data, training, resampling)
        state = replace(state, oob_rows=oob_rows, resampling=resampling, leaf_targets=kept)
        return self._finish(state, started)

    def _aggregator(self, data: TrainingData) -> Aggregator:
        aggregator = as_aggregator(self.aggregate)
        self._check_aggregator(aggregator, data)
        if data.target.classes and type(aggregator) not in (aggregators.Mean, aggregators.Vote):
            return aggregators.Normalised(aggregator)
        return aggregator

    def _state(
        self,
        data: TrainingData,
        members: Any,
        sampler: Sampler,
        aggregator: Aggregator,
        training: Training,
        oob_rows: OutOfBag | None,
    ) -> Fitted:
        """The fitted state of members that were judged on `data`, less what concerns each row."""
        calibration = None
        if oob_rows is not None and not data.target.classes:
            calibration = Calibration.of(data.y, oob_rows, data.weights)
        return Fitted(
            data.schema,
            data.target.classes,
            data.target.values.shape[1],
            members,
            self._count_features(len(data.schema.kinds)),
            sampler,
            aggregator,
            training,
            None if oob_rows is None else self._summarise(data, oob_rows),
            calibration=calibration,
        )

    def _finish(self, state: Fitted, started: float) -> Self:
        self.fitted_ = state
        if self.verbose:
            score = f", out-of-bag score {self.oob_score_:.4f}" if state.oob_summary else ""
            seconds, n_rows = time.perf_counter() - started, state.training.fingerprint.n_rows
            message = f"{len(self):,} members on {n_rows:,} rows in {seconds:.2f} s{score}"
            print(f"[{type(self).__name__}] {message}", file=sys.stderr)
        return self

    def predict_members(self, X: Any) -> Any:
        """Each member's prediction: members by rows, then by classes or targets if several."""
        outputs = self._member_outputs(X)
        classes = self.fitted_.classes
        if not classes:
            return self._predictions(outputs, ())
        return outputs if len(classes) == 1 else split_outputs(outputs, classes)

    @property
    def estimators_samples_(self) -> list[NDArray[np.int32]]:
        """The rows that each member was fitted on, with repeats."""
        state = fitted_state(self)
        facts, resampling = state.training, state.resampling
        if resampling is None and not (facts.weighting or state.sampler.stratifies):
            n_rows = facts.fingerprint.n_rows
            resampling = Resampling(state.sampler, n_rows, facts.m, seed=facts.seed)
        if resampling is None or not facts.repeatable:
            raise AttributeError(
                "estimators_samples_ is not known: the model was stored without its rows' "
                "weights and groups, was warm-started on other data, or was fitted on partitions."
            )
        return [resampling.draws(range(b, b + 1)).drawn.rows for b in range(len(state.members))]

    @property
    def oob_score_(self) -> float:
        """Out-of-bag accuracy or R², or what a callable ``oob_score`` returned."""
        return self._oob_summary().score

    @property
    def oob_curve_(self) -> Floats:
        """The out-of-bag error (misclassified share, or MSE) of the first 1, 2, ... members."""
        return self._oob_summary().curve

    def __len__(self) -> int:
        return len(fitted_state(self).members)

    def __bool__(self) -> bool:
        return True  # Else Python would ask for the length, which an unfitted model lacks.

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def _fit_members(self, data: TrainingData, plan: Plan) -> tuple[Any, OutOfBag | None]:
        raise NotImplementedError

    def _grows_forest(self) -> bool:
        """Whether the members are bagwood's own trees, grown from one ranked table."""
        return True

    def _member_outputs(self, X: Any) -> Floats:
        """Members by rows by outputs."""
        raise NotImplementedError

    def _count_features(self, n_features: int) -> int:
        raise NotImplementedError

    def _check_aggregator(self, aggregator: Aggregator, data: TrainingData) -> None:
        raise NotImplementedError

    def _class_weight(self) -> Any:
        """The class weights that rows are drawn by."""
        return None

    def _leaf_targets(
        self, members: Any, data: TrainingData, facts: Training, resampling: Resampling
    ) -> LeafTargets | None:
        """What a forest keeps for quantiles."""
        return None

    def _sampler(self) -> Sampler:
        if self.sampler is not None:
            sampler = as_sampler(self.sampler)
            # Where False is the class's default, a sampler simply takes its place.
            if (
                type(self).bootstrap
                and not self.bootstrap
                and isinstance(sampler, samplers.Bootstrap)
            ):
                raise ValueError(
                    f"bootstrap=False contradicts sampler={self.sampler!r}, which draws with "
                    "replacement. Leave one of them out."
                )
            return sampler
        if self.bootstrap:
            return samplers.Bootstrap()
        return samplers.Everything() if self.max_samples is None else samplers.Subsample()

    def _extend(self, earlier: Fitted, sampler: Sampler, training: Training) -> Training:
        """Check a warm start, and note whether old and new members come from the same draws."""
        n_fitted = len(earlier.members)
        if self.n_estimators < n_fitted:
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to "
                f"len(estimators_)={n_fitted} when warm_start==True. Raise it, or set "
                "warm_start=False to start afresh."
            )
        if self.n_estimators == n_fitted:
            message = "Warm-start fitting without increasing n_estimators does not fit new trees."
            warnings.warn(message, stacklevel=4)
        same_data = replace(training, target_name=earlier.training.target_name) == earlier.training
        same_sampler = type(sampler) is type(earlier.sampler) and all(
            np.array_equal(value, vars(earlier.sampler).get(name, ()))
            for name, value in vars(sampler).items()
        )
        return replace(training, repeatable=same_data and same_sampler)

    def _wants_out_of_bag(self, leaves_rows_out: bool, repeatable: bool = True) -> bool:
        possible = leaves_rows_out and repeatable
        if self.oob_score == "auto" or not self.oob_score or possible:
            return bool(self.oob_score) and possible
        if not repeatable:
            raise ValueError(
                "oob_score needs all members to be drawn alike from the same data, but this warm "
                "start changes the data or the sampling. Set oob_score=False or warm_start=False."
            )
        raise ValueError(
            "Out of bag estimation only available if bootstrap=True or the sampler leaves rows "
            "out, but here every member sees every row. Change that, or set oob_score=False."
        )

    def _summarise(self, data: TrainingData, oob: OutOfBag) -> OutOfBagSummary:
        scores = self._scores(data, oob.predictions)
        score = 1 - scores.error if scores.variance_explained is None else scores.variance_explained
        if callable(self.oob_score) and scores.n_rows:
            values, outputs, weights = scored_rows(
                data.target.values, oob.predictions, data.weights
            )
            classes = data.target.classes
            if classes:
                values = np.column_stack([c[v] for c, v in zip(classes, values.T, strict=True)])
            weighs = "sample_weight" in inspect.signature(self.oob_score).parameters
            score = self.oob_score(
                values[:, 0] if values.shape[1] == 1 else values,
                self._predictions(outputs, classes),
                **({"sample_weight": weights} if weighs and weights is not None else {}),
            )
        return OutOfBagSummary.of(data, oob, score, scores)

    def _oob_summary(self) -> OutOfBagSummary:
        summary = fitted_state(self).oob_summary
        if summary is None:
            raise AttributeError(
                "This model has no out-of-bag results. Fit it with oob_score='auto' and a "
                "sampler that leaves rows out, such as bootstrap=True."
            )
        return summary

    def _oob_outputs(self) -> Floats:
        self._oob_summary()
        if self.fitted_.training.n_partitions:
            raise AttributeError("A fit on partitions keeps no results for single rows.")
        if self.fitted_.oob_rows is None:
            raise AttributeError("This model was stored without results for its training rows.")
        return self.fitted_.oob_rows.predictions


class EnsembleClassifier(Classifier, Ensemble):
    """An ensemble that predicts classes."""

    @property
    def oob_decision_function_(self) -> Any:
        """Out-of-bag class shares: rows by classes (by outputs); NaN for a row never left out."""
        shares, classes = self._oob_outputs(), self.fitted_.classes
        if len(classes) == 1:
            return shares
        parts = split_outputs(shares, classes)
        return np.stack(parts, axis=2) if len(set(map(len, classes))) == 1 else parts


class EnsembleRegressor(Regressor, Ensemble):
    """An ensemble that predicts numbers."""

    @lazy_on_dask
    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Intervals around ``predict`` that are expected to hold this share of new targets.

        They are as wide as the out-of-bag errors were, in units of the members' spread, so they
        widen where the members disagree.

        Returns
        -------
        array
            Rows by the lower and the upper bound; rows by targets by those, for several targets.

        Examples
        --------
        >>> import bagwood as bw
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True)
        >>> forest = bw.RandomForestRegressor(random_state=0).fit(X[:300], y[:300])
        >>> low, high = forest.predict_interval(X[300:], coverage=0.9).T
        >>> bool(0.85 < ((low <= y[300:]) & (y[300:] <= high)).mean() < 0.95)
        True
        """
        state = fitted_state(self)
        own_trees = not isinstance(state.members, list)
        X = state.schema.encode(X) if own_trees else as_indexable(X)

        def predict_members(rows: slice) -> Floats:
            if own_trees:
                return state.members.predict_members(np.ascontiguousarray(X[rows]))  # type: ignore[no-any-return]
            return self._member_outputs(take(X, rows))

        shape = len(state.members), X.shape[0], state.n_outputs
        predict = Configured(predict_members)
        return predict_interval(
            state.calibration, predict, shape, state.aggregator, coverage, self.n_jobs
        )

    @property
    def oob_prediction_(self) -> Floats:
        """Out-of-bag predictions; NaN for a row that no member left out."""
        return self._predictions(self._oob_outputs(), ())
