import copy
import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bagwood as bw
from bagwood._messages import Parameter, PythonOnly, message, message_of
from bagwood.cli.console import with_options


@settings(derandomize=True, max_examples=50)
@given(st.text() | st.sampled_from(["{groups}", "{", "Lower max_samples", "aggregate='vote'"]))
def test_users_text_comes_through_unchanged(name):
    text = message("Column {}{}: lower {max_samples}.", name, PythonOnly(" of X"))
    assert text == f"Column {name} of X: lower max_samples."
    assert with_options(pickle.loads(pickle.dumps(text))) == f"Column {name}: lower --m."
    assert with_options(name) == name


def test_values_are_shown_as_each_kind_of_user_gives_them():
    text = message("{prune='cv'}, {aggregate='vote'}, {}, {other=1}", Parameter("coverage", 0.9))
    assert text == "prune='cv', aggregate='vote', coverage=0.9, other=1"
    assert with_options(text) == "--prune, --aggregate vote, --interval 0.9, other=1"
    assert json.loads(json.dumps(text)) == text


@pytest.mark.parametrize("kind", [ValueError, MemoryError, TimeoutError, UserWarning])
def test_an_error_keeps_its_parameters_when_sent_copied_or_wrapped(kind):
    error = copy.deepcopy(pickle.loads(pickle.dumps(kind(message("Lower {n_estimators}.")))))
    assert type(str(error)) is str
    wrapped = message("In partition {:,}: {}", 1000, message_of(error))
    assert with_options(wrapped) == "In partition 1,000: Lower --trees."


def test_a_summarys_notes_name_parameters_and_its_dict_is_plain():
    X = np.arange(40.0).reshape(-1, 1)
    summary = bw.summary(bw.RandomForestRegressor(2, random_state=0).fit(X, np.sin(X[:, 0])))
    assert summary.notes[0].endswith("Raise n_estimators, or lower max_samples.")
    assert with_options(summary.notes[0]).endswith("Raise --trees, or lower --m.")
    assert {type(note) for note in summary.to_dict()["notes"]} == {str}
