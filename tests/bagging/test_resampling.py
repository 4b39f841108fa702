import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bagwood.bagging import Adjustments, Resampling, as_sampler, samplers

SAMPLERS = [
    *map(as_sampler, samplers.BY_NAME),
    samplers.Block(3),
    samplers.Stationary(3),
    samplers.Everything(),
    as_sampler(lambda n, m, rng: rng.integers(n, size=m)),
]
every_sampler = pytest.mark.parametrize("sampler", SAMPLERS, ids=lambda s: type(s).__name__)
STRATA = np.arange(60) % 4 == 0


@every_sampler
@pytest.mark.parametrize("groups", [None, np.arange(60) % 20])
def test_a_draw_does_not_depend_on_its_batch(sampler, groups):
    together = Resampling(sampler, 60, seed=1, strata=STRATA, groups=groups).draws(range(9))
    alone = Resampling(sampler, 60, seed=1, strata=STRATA, groups=groups).draws(range(7, 8))
    assert np.array_equal(together.drawn.of(7), alone.drawn.of(0))
    assert np.array_equal(together.counts[7], alone.counts[0])
    assert np.array_equal(together.held_out.of(7), np.flatnonzero(alone.out_of_bag[0]))
    assert together.seeds[7] == alone.seeds[0]


def test_neighbouring_seeds_share_no_draw():
    first, second = (Resampling(samplers.Bootstrap(), 50, seed=s).draws(range(20)) for s in (0, 1))
    assert len(np.unique(np.vstack([first.counts, second.counts]), axis=0)) == 40


@every_sampler
def test_rows_of_weight_zero_are_never_drawn_and_no_drawn_row_is_held_out(sampler):
    weights = np.tile([0.0, 0.001, 0.002], 20)
    draws = Resampling(sampler, 60, seed=0, weights=weights, strata=STRATA).draws(range(30))
    assert not draws.counts[:, weights == 0].any()
    assert not (draws.out_of_bag & (draws.counts > 0)).any()
    heavy = Resampling(sampler, 60, seed=0, weights=weights * 2**20, strata=STRATA).draws(range(30))
    assert np.array_equal(draws.drawn.rows, heavy.drawn.rows)  # Small weights shrink no bag.


@every_sampler
def test_groups_are_drawn_and_held_out_whole(sampler):
    groups = np.array([f"g{i % 20}" for i in range(60)])
    draws = Resampling(sampler, 60, seed=0, strata=STRATA, groups=groups).draws(range(10))
    # A stratifying sampler may drop or repeat rows of a drawn group, to meet its shares.
    for view in [draws.out_of_bag] + [draws.counts] * (not sampler.stratifies):
        assert np.array_equal(view[:, :20], view[:, 20:40])
    assert not (draws.out_of_bag & (draws.counts > 0)).any()


@given(st.lists(st.floats(0.01, 100), min_size=2, max_size=12))
def test_rows_are_drawn_in_proportion_to_weight(weights):
    weights = np.array(weights)
    resampling = Resampling(samplers.Bootstrap(), len(weights), 40_000, seed=0, weights=weights)
    shares = resampling.draws(range(1)).counts[0] / 40_000
    np.testing.assert_allclose(shares, weights / weights.sum(), atol=0.012)


@pytest.mark.parametrize(("name", "expected"), [("stratified", [45, 15]), ("balanced", [15, 15])])
def test_class_counts_are_fixed(name, expected):
    draws = Resampling(as_sampler(name), 60, seed=0, strata=STRATA).draws(range(40))
    assert all(np.bincount(STRATA[draws.drawn.of(b)]).tolist() == expected for b in range(40))
    assert len({STRATA[draws.drawn.of(b)[0]] for b in range(40)}) == 2


@pytest.mark.parametrize("sampler", [samplers.Block(8, gap=3), samplers.Stationary(8, gap=3)])
def test_blocks_keep_their_distance_from_held_out_rows(sampler):
    draws = Resampling(sampler, 400, seed=0).draws(range(10))
    for b in range(10):
        assert np.abs(draws.held_out.of(b)[:, None] - draws.drawn.of(b)).min() == 4
        assert np.mean(np.diff(draws.drawn.of(b)) == 1) > 0.8


@pytest.mark.parametrize(("m", "expected"), [(None, 10), (25, 25), (0.5, 5), (2.0, 20), (0.01, 1)])
def test_resample_size(m, expected):
    assert (
        len(Resampling(samplers.Bootstrap(), 10, m, seed=0).draws(range(1)).drawn.rows) == expected
    )


@pytest.mark.parametrize(
    ("sampler", "options", "message"),
    [
        ("bootstrap", {"m": 0}, "at least 1"),
        ("subsample", {"m": 11}, "too large"),
        ("bootstrap", {"groups": [1] * 10}, "single group"),
        ("bootstrap", {"groups": [1, 2]}, "one value for each row"),
        ("bootstrap", {"groups": [None, *range(9)]}, "missing .* in row 0"),
        ("stratified", {}, "needs classes"),
        ("jackknife", {}, "not known"),
        (lambda n, m, rng: [n], {}, "from 0 to 9"),
        (samplers.Block(10), {}, "shorter blocks"),
    ],
)
def test_bad_requests_name_their_cause(sampler, options, message):
    with pytest.raises(ValueError, match=message):
        Resampling(as_sampler(sampler), 10, seed=0, **options).draws(range(1))


@pytest.mark.parametrize("sampler", [samplers.Bootstrap(), samplers.Stratified()])
@pytest.mark.parametrize(("m", "least"), [(None, 0.2), (0.35, 0.7)])
def test_heavy_rows_sit_out_and_keep_their_expected_count(sampler, m, least):
    weights, strata = np.random.default_rng(0).lognormal(size=900), np.arange(900) % 2
    options = {"weights": weights, "strata": strata, "adjustments": Adjustments(least)}
    resampling = Resampling(sampler, 900, m, seed=0, **options)
    counts = resampling.draws(range(4000)).counts
    assert (counts.sum(axis=1) == resampling.m).all()
    assert (counts == 0).mean(axis=0).min() > least - 0.04
    expected = weights / weights.sum() * resampling.m
    assert counts.mean(axis=0) == pytest.approx(expected, rel=0.12, abs=0.04)
    assert np.array_equal(resampling.draws(range(7, 8)).counts[0], counts[7])


@given(st.integers(2, 50), st.sampled_from([None, 0.3, 3.0]))
def test_no_row_sits_out_among_equals(n, m):
    plain, adjusted = (
        Resampling(samplers.Bootstrap(), n, m, seed=0, weights=np.full(n, 0.1), adjustments=each)
        for each in (Adjustments(), Adjustments(0.7))
    )
    assert np.array_equal(plain.draws(range(3)).drawn.rows, adjusted.draws(range(3)).drawn.rows)


@given(st.lists(st.sampled_from([0, 1e-30, 1, 1e30]), min_size=1, max_size=6).filter(any))
def test_a_bag_is_full_whoever_sits_out(weights):
    options = {"weights": np.array(weights), "adjustments": Adjustments(0.2)}
    resampling = Resampling(samplers.Bootstrap(), len(weights), seed=0, **options)
    counts = resampling.draws(range(50)).counts
    assert (counts.sum(axis=1) == resampling.m).all()
    assert not counts[:, np.equal(weights, 0)].any()
