import itertools
import threading

import numpy as np
import pytest
from joblib import Parallel, delayed
from scipy.stats import trim_mean

from bagwood.bagging import (
    Labels,
    Numbers,
    Outputs,
    Resampling,
    Threads,
    aggregators,
    as_aggregator,
    block_pass,
    count_threads,
    fit_ensemble,
    samplers,
    stop_flag,
)

NAIVE = {
    "mean": lambda v: v.mean(axis=0),
    "median": lambda v: np.median(v, axis=0),
    "trimmed": lambda v: trim_mean(v, 0.2, axis=0),
    "vote": lambda v: np.bincount(v.argmax(axis=1), minlength=v.shape[1]) / len(v),
    np.max: lambda v: v.max(axis=0),
}


class Guesser:
    """A learner whose members are tables of random predictions."""

    batch_size = 4

    def __init__(self, n_outputs):
        self.shape = 37, n_outputs

    def fit(self, draws):
        return [np.random.default_rng(seed).random(self.shape) for seed in draws.seeds]

    def join(self, parts):
        return list(itertools.chain.from_iterable(parts))

    def predict_held_out(self, members, held_out):
        return Outputs(np.concatenate([m[held_out.of(i)] for i, m in enumerate(members)]))

    def predict_training(self, members, rows):
        return np.stack(members)[:, rows]


RESAMPLING = Resampling(samplers.Bootstrap(), 37, seed=0)


def fit(truth, aggregate, n_members, **options):
    options = {"executor": Threads(2), "aggregator": as_aggregator(aggregate)} | options
    return fit_ensemble(Guesser(truth.n_outputs), RESAMPLING, n_members, truth=truth, **options)


@pytest.mark.parametrize("aggregate", NAIVE)
@pytest.mark.parametrize("n_members", [2, 25])
def test_out_of_bag_results_match_a_naive_loop(aggregate, n_members):
    truth = Labels(np.arange(37) % 3, 3, np.linspace(1, 2, 37))
    members, oob = fit(truth, aggregate, n_members)
    mask = RESAMPLING.draws(range(n_members)).out_of_bag
    seen = mask.any(axis=0)
    expected = [NAIVE[aggregate](np.stack(members)[mask[:, r], r]) for r in np.flatnonzero(seen)]
    np.testing.assert_allclose(oob.predictions[seen], expected)
    assert np.isnan(oob.predictions[~seen]).all()
    assert np.array_equal(oob.counts, mask.sum(axis=0))
    wrong = np.argmax(expected, axis=1) != truth.y[seen]
    assert oob.curve[-1] == pytest.approx(np.average(wrong, weights=truth.weights[seen]))


@pytest.mark.parametrize(
    "truth", [Numbers(np.linspace(0, 1, 37)[:, None], 1), Labels(np.arange(37) % 3, 3)]
)
def test_running_sums_equal_the_masked_pass(truth):
    class GeneralMean(aggregators.Mean):
        pass

    (_, running), (_, masked) = fit(truth, "mean", 20), fit(truth, GeneralMean(), 20)
    assert np.array_equal(running.predictions, masked.predictions, equal_nan=True)
    np.testing.assert_allclose(running.curve[[0, 1, 2, -1]], masked.curve[[0, 1, 2, -1]])
    if not truth.n_classes:
        np.testing.assert_allclose(running.spread, masked.spread, atol=1e-12)


@pytest.mark.parametrize("aggregate", ["mean", "median"])
def test_warm_start_and_threads_change_no_bit(aggregate):
    truth = Numbers(np.linspace(0, 1, 37)[:, None], 1)
    whole, expected = fit(truth, aggregate, 20)
    grown, oob = fit(truth, aggregate, 20, fitted=fit(truth, aggregate, 7)[0], executor=Threads(5))
    assert np.array_equal(whole, grown)
    assert np.array_equal(expected.predictions, oob.predictions, equal_nan=True)
    assert np.array_equal(expected.curve, oob.curve)


class BlockGuesser(Guesser):
    """The same members, judged by blocks of rows in a shuffled order."""

    def arrange(self, members, rows):
        return np.random.default_rng(0).permutation(np.arange(37)[rows])

    def predict_left_out(self, members, left_out):
        tables = [members[i][left_out.rows] for i in left_out.members]
        return self.predict_held_out(tables, left_out.lists)


@pytest.mark.parametrize("weights", [None, np.geomspace(1e-3, 1e5, 37)])
@pytest.mark.parametrize("aggregate", ["mean", "vote", "numbers", "wild"])
def test_judging_by_blocks_changes_no_bit(monkeypatch, aggregate, weights):
    y = np.linspace(0, 1, 74).reshape(37, 2)
    y[5] = 1e9 if aggregate == "wild" else 0
    truth = Labels(np.arange(37) % 2, 2, weights)
    if aggregate in {"numbers", "wild"}:
        truth, aggregate = Numbers(y, 2, weights), "mean"
    members, expected = fit(truth, aggregate, 20)
    for name, size in ("_ROWS_PER_BLOCK", 11), ("_MOST_ROWS", 4), ("_PAIRS_PER_CALL", 28):
        monkeypatch.setattr(block_pass, name, size)
    options = {"executor": Threads(3), "aggregator": as_aggregator(aggregate), "truth": truth}
    oob = fit_ensemble(BlockGuesser(2), RESAMPLING, 20, fitted=members[:7], **options)[1]
    assert np.array_equal(oob.predictions, expected.predictions, equal_nan=True)
    assert np.array_equal(oob.counts, expected.counts)
    assert np.array_equal(oob.curve, expected.curve)
    afresh = [fit(truth, aggregate, n_members)[1].curve[-1] for n_members in range(1, 21)]
    np.testing.assert_allclose(oob.curve, afresh, rtol=1e-9, atol=2.0**-80 * np.ptp(y) ** 2)


def test_the_mean_of_a_row_does_not_depend_on_the_other_rows():
    values = np.random.default_rng(0).lognormal(size=(300, 5))
    assert aggregators.Mean()(values)[0] == aggregators.Mean()(values[:, :1])[0]


def test_abandoned_tasks_are_told_to_stop():
    started, flags = threading.Barrier(2), []

    def task(item):
        flags.append(stop_flag())
        started.wait()
        assert item != 0, "first item"

    with pytest.raises(AssertionError, match="first item"):
        list(Threads(2).map(task, range(2)))
    assert [flag[0] for flag in flags] == [True, True]


def test_joblib_workers_do_not_each_take_all_cores():
    assert Parallel(2, prefer="threads")(delayed(count_threads)(None) for _ in range(2)) == [1, 1]
