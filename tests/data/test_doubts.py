import os
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import bagwood as bw
from bagwood.data import InputWarning, Schema, no_input_warnings

pytestmark = pytest.mark.filterwarnings("error::bagwood.data.InputWarning")


def frame(values):
    return pd.DataFrame({"wood": values})


def fit(X, **options):
    forest = bw.RandomForestRegressor(3, n_jobs=1, oob_score=False, random_state=0, **options)
    return forest.fit(X, np.arange(len(X)) % 2)


@pytest.mark.parametrize(
    ("later", "example"),
    [
        (["ASH", "OAK"], "'ASH' .is 'ash' meant"),
        (["ash "], "'ash ' .is 'ash' meant"),
        (["oak"] * 500 + ["\N{NO-BREAK SPACE}ash"], "is 'ash' meant"),
        (["oaks"], "'oaks' .the nearest known is 'oak'"),
        (["ash"] * 80 + ["elm"] * 20, "'elm'"),
        ([None] * 99 + ["elm"], "'elm'"),
    ],
)
def test_levels_that_drift_are_named_from_the_callers_line(later, example):
    forest = pickle.loads(pickle.dumps(fit(frame(["ash", "oak"] * 500))))
    with pytest.warns(InputWarning, match=f"Column 'wood'.*{example}") as caught:
        forest.predict(frame(later))
    assert [each.filename for each in caught] == [__file__]


def test_as_many_unseen_levels_as_the_training_table_foretells_are_quiet():
    rng = np.random.default_rng(0)
    train, test = (frame([f"v{i}" for i in rng.zipf(1.2, 2000)]) for _ in range(2))
    schema = Schema.learn(train)
    unseen = test[np.isnan(schema.encode(test)[:, 0])]
    assert len(unseen) > 400
    for i in range(50):
        schema.encode(unseen[i : i + 1])
    with pytest.warns(InputWarning, match="not fitted on"):
        schema.encode(unseen)


@pytest.mark.parametrize(
    ("train", "later"),
    [
        (["ash", "oak"] * 500, ["ash"] * 200 + ["elm"]),
        (["ash", "oak"] * 100, ["elm"]),
        (["ash", "oak"] * 500, [None] * 50),
        (["ab", "Ab", "cd"], ["AB"]),
    ],
)
def test_a_stray_level_is_quiet(train, later):
    assert np.isnan(Schema.learn(frame(train)).encode(frame(later))[-1, 0])


@pytest.mark.parametrize("name", ["adult", "amazon_access", "nyc_flights", "german_credit"])
def test_real_tables_are_quiet(name):
    path = Path(os.environ.get("BAGWOOD_DATA", "absent"), f"{name}.parquet")
    if not path.exists():
        pytest.skip("needs $BAGWOOD_DATA")
    table = pd.read_parquet(path)[:20_000]
    table = table.astype(str) if name == "amazon_access" else table
    train, test = table[: len(table) // 2], table[len(table) // 2 :]
    forest = fit(train)
    new = (np.isnan(forest.schema_.encode(test)) & test.notna().to_numpy()).any(axis=1)
    for i in np.flatnonzero(new)[:30]:
        forest.predict(test[i : i + 1])


def test_a_schema_without_counts_warns_of_spelling_alone():
    stored = Schema.learn(frame(["ash", "oak"] * 500)).to_json()
    assert stored.pop("level_counts") == [[0, [500, 500]]]
    schema = Schema.from_json(stored)
    schema.encode(frame(["elm"] * 100))
    with pytest.warns(InputWarning, match="is 'ash' meant"):
        schema.encode(frame(["Ash"]))


def test_the_counts_of_parts_add_up():
    parts = [Schema.learn(frame(part)) for part in (["b", "b", "c"], ["a", "b", None])]
    assert Schema.merge(parts, [[True]] * 2).level_counts == {0: (1, 3, 1)}


@pytest.mark.parametrize("fitted", ["f2", "f4", "f8"])
@pytest.mark.parametrize("later", ["f2", "f4", "f8"])
def test_levels_match_at_any_width_of_float(fitted, later):
    X = np.array([[0.1], [0.2], [0.3], [7], [12.7]])
    assert_array_equal(Schema.learn(X.astype(fitted), [0]).encode(X.astype(later))[:, 0], range(5))


@given(st.lists(st.integers(1, 10**4), min_size=1, max_size=20, unique=True))
def test_any_fractions_match_as_float32(numerators):
    X = np.array(numerators)[:, None] / 7
    schema, matrix = Schema.learn_and_encode(X, [0])
    assert_array_equal(schema.encode(X.astype("f4")), matrix)


@pytest.mark.parametrize(
    ("levels", "other"),
    [([0.1, 0.1 + 1e-12], np.float32(0.1)), ([0.1], 0.1 + 1e-12), ([2**24 + 1], 2**24)],
)
def test_a_different_number_is_not_taken_for_a_level(levels, other):
    schema = Schema.learn(np.array(levels)[:, None], [0])
    assert np.isnan(schema.encode(np.array([[other]]))).all()


@pytest.mark.parametrize(
    "later", [["elm", "fir"] * 20, ["ash"] * 5000 + ["elm"] * 20, ["ash"] * 99 + ["Oak"]]
)
def test_a_warm_start_refuses_new_levels_and_changes_nothing(later):
    forest = fit(frame(["ash", "oak"] * 50), warm_start=True).set_params(n_estimators=6)
    with pytest.raises(ValueError, match=r"'wood'.*new levels.*warm start"):
        forest.fit(frame(later), np.arange(len(later)))
    assert len(forest.estimators_) == 3


def test_a_warm_start_takes_a_stray_level_as_missing():
    forest = fit(frame(["ash", "oak"] * 50), warm_start=True).set_params(n_estimators=6)
    assert len(forest.fit(frame(["ash"] * 99 + ["elm"]), np.arange(100)).estimators_) == 6


@pytest.mark.parametrize("bare", [np.array, lambda X: X.to_numpy().tolist(), pd.DataFrame])
def test_names_on_one_side_only(bare):
    X = pd.DataFrame({"a": [1.0, 2], "b": [3.0, 4]})
    nameless = bare(X.set_axis([0, 1], axis=1))
    with pytest.warns(InputWarning, match="^X does not have valid feature names, but"):
        fit(X).predict(nameless)
    with pytest.warns(InputWarning, match="^X has feature names, but"):
        fit(nameless).predict(X)


def test_numbered_columns_are_not_names():
    X = pd.DataFrame({5: [1.0, 2], 7: [3.0, 4]})
    assert_array_equal(fit(X).predict(X.to_numpy()), fit(X.to_numpy()).predict(X))


DAYS = pd.date_range("2020-01-01", periods=100).repeat(4)


@pytest.mark.parametrize(
    ("values", "doubt"),
    [
        ([f"user{i}" for i in range(400)], "like an identifier"),
        ([f"user{i}" if i % 3 else None for i in range(400)], "like an identifier"),
        (pd.Categorical(range(400)), "like an identifier"),
        ([f"{i / 8:.3f}" for i in range(40)] * 10, "numbers as text"),
        *(
            (DAYS.strftime(form), "dates as text")
            for form in ("%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y", "%d.%m.%Y", "%b %d, %Y")
        ),
    ],
)
def test_text_that_is_no_category_is_named_unless_it_was_meant(values, doubt):
    with pytest.warns(InputWarning, match=f"Column 'wood'.*{doubt}") as caught:
        fit(frame(values))
    assert len(caught) == 1
    fit(frame(values), categorical_features=["wood"])


@pytest.mark.parametrize(
    "values",
    [list("abcdefg"), [f"{i:05}" for i in range(100)] * 4, [f"1.2.{i}" for i in range(40)] * 4],
)
def test_true_categories_are_quiet(values):
    assert fit(frame(values)).schema_.kinds == ("category",)


def test_muting_ends_with_its_block():
    schema = Schema.learn(frame(["ash"]))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with no_input_warnings():
            schema.encode(frame(["ASH"]))
        schema.encode(frame(["Ash"]))
    assert ["'Ash'" in str(each.message) for each in caught] == [True]


def test_intervals_match_though_a_gap_makes_their_ends_floats():
    whole = frame(pd.arrays.IntervalArray.from_breaks([-1, 0, 10]))
    gappy = whole.reindex([0, 1, 2])
    assert_array_equal(Schema.learn(whole).encode(gappy)[:, 0], [0, 1, np.nan])
    assert_array_equal(Schema.learn(gappy).encode(whole)[:, 0], [0, 1])
