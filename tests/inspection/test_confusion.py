import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

import bagwood as bw

# The banana matrices of Schabenberger's "Statistical Learning", with 40-digit statistics rounded.
CASES = json.loads(Path(__file__).with_name("confusion_cases.json").read_text())


def from_matrix(matrix, labels=("Bad", "Good"), **options):
    predicted, true = np.indices(np.shape(matrix)).reshape(2, -1).repeat(np.ravel(matrix), axis=1)
    return bw.confusion(np.take(labels, true), np.take(labels, predicted), **options)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_reference_values(case):
    result = from_matrix(case["matrix"])
    for name, expected in case.items():
        np.testing.assert_allclose(getattr(result, name), expected, rtol=1e-12, err_msg=name)


@pytest.mark.parametrize(
    ("case", "figures"),
    [
        ("tree_test", "0.8950 0.8851 0.9043 0.5015 2.2e-16 0.7900 6.375e-09 0.9248 0.8654 0.8723"),
        ("tree_test", "0.9205 0.4985 0.4610 0.5285 0.8951"),
        ("bagging_test", "0.9665 0.9604 0.9719 0.5015 0.9330 0.7955 0.9674 0.9656 0.9655 0.9675"),
        ("bagging_test", "0.4985 0.4823 0.4995"),
    ],
)
def test_prints_what_caret_prints(case, figures):
    text = repr(from_matrix(CASES[case]["matrix"]))
    assert "Predicted \\ True" in text
    assert [figure for figure in figures.split() if figure not in text] == []


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=60))
@pytest.mark.filterwarnings("ignore")
def test_agrees_with_scikit_learn_and_scipy(pairs):
    true, predicted = np.transpose(pairs)
    result = bw.confusion(true, predicted)
    by_class = result.to_frame()
    np.testing.assert_array_equal(result.matrix.T, metrics.confusion_matrix(true, predicted))
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        true, predicted, zero_division=np.nan
    )
    np.testing.assert_allclose(by_class["positive_predictive_value"], precision)
    np.testing.assert_allclose(by_class["sensitivity"], recall)
    np.testing.assert_allclose(result.kappa, metrics.cohen_kappa_score(true, predicted), atol=1e-12)
    right = int((true == predicted).sum())
    test = stats.binomtest(right, len(true), result.no_information_rate, alternative="greater")
    assert result.p_value == pytest.approx(test.pvalue)
    interval = stats.binomtest(right, len(true)).proportion_ci()
    assert result.accuracy_interval == pytest.approx(tuple(interval), abs=1e-9)
    assert "Kappa" in repr(result)


def test_many_classes_use_bowkers_test_and_one_against_the_rest():
    matrix = [[9, 1, 4], [3, 8, 2], [0, 2, 7]]
    result = from_matrix(matrix, ["a", "b", "c"])
    assert result.mcnemar_p_value == pytest.approx(stats.chi2.sf(4 / 4 + 16 / 4 + 0, 3))
    assert result.specificity == pytest.approx([19 / 24, 20 / 25, 21 / 23])
    assert from_matrix(matrix, ["a", "b", "c"], positive="b").sensitivity == 8 / 11


def test_mcnemar_with_equal_or_no_errors():
    assert from_matrix([[5, 3], [3, 5]]).mcnemar_p_value == 1
    assert np.isnan(from_matrix([[5, 0], [0, 5]]).mcnemar_p_value)


@pytest.mark.parametrize("column", [list, np.array, pd.Categorical, pd.DataFrame, pl.Series])
@pytest.mark.parametrize("labels", [("b", "a"), (True, False), (7, -4)])
def test_any_column_of_any_labels(column, labels):
    last, first = labels
    result = bw.confusion(column([last, first, first]), np.array([last, last, first]))
    assert result.labels == (first, last)
    assert result.positive == first
    assert result.sensitivity == 0.5


def test_labels_stay_text_in_a_notebook():
    assert "<script>" not in bw.confusion(["<script>", "b"], ["b", "b"])._repr_html_()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], []), "one column"),
        (([0, 1], [[0.2, 0.8], [0.6, 0.4]]), "one column"),
        (([0, 1], [0]), "2 rows but y_pred has 1"),
        ((["a", None], ["a", "b"]), "missing in row 1"),
        ((["a", "b"], ["a", np.nan]), "y_pred is missing"),
        ((np.array(["0", "1"]), np.array([0, 1])), "mix text and numbers"),
        (([0, 1], [0.2, 0.9]), "not probabilities"),
        ((range(6000), range(6000)), "over 5,000"),
        ((["a", "b"], ["a", "b"], "c"), "not a class"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        bw.confusion(*arguments)
