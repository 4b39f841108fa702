import numpy as np
import pandas as pd
import pytest

import bagwood as bw
from tests.survival.naive import make_lives


@pytest.fixture
def trial(run):
    X, y = make_lives()
    frame = pd.DataFrame({"dose": X[:, 0].round(2), "days": (100 * y["time"]).round()})
    frame["status"] = 1 * y["event"]
    frame.to_csv("trial.csv", index=False)
    return frame


@pytest.mark.parametrize(
    ("codes", "event"),
    [([0, 1], "status"), ([False, True], "status"), ([1, 2], "status=2"), (["a", "d"], "status=d")],
)
def test_a_survival_forest_is_fitted_judged_and_used(run, trial, codes, event):
    X, y = trial[["dose"]], bw.survival(trial["days"], trial["status"])
    expected = bw.RandomSurvivalForest(20, random_state=0).fit(X, y)
    trial.assign(status=np.take(codes, trial["status"])).to_csv("trial.csv", index=False)
    fitted = run(f"fit trial.csv -t days --event {event} --trees 20 -o m.bagwood --json").json()
    assert (fitted["task"], fitted["target"], fitted["features"]) == ("survival", "days", 1)
    assert fitted["oob_concordance"] == expected.oob_score_
    judged = run("evaluate m.bagwood trial.csv --json").json()
    assert judged["test_concordance"] == expected.score(X, y)
    found = run("predict m.bagwood trial.csv --at 30,7.5 --at 365").frame()
    assert list(found) == ["risk", "median", "survival_30", "survival_7.5", "survival_365"]
    columns = expected.predict(X), expected.predict_median(X)
    np.testing.assert_allclose(found, np.c_[*columns, expected.predict_survival(X, [30, 7.5, 365])])
    assert "every training row's time" in run("inspect m.bagwood").out


def test_mistakes_name_their_remedy(run, trial):
    fit = "fit trial.csv -t days --trees 3"
    assert "own" in run(f"{fit} --event days", status=1).err
    assert "never 7" in run(f"{fit} --event status=7", status=1).err
    for option in "--model extra", "--aggregate median", "--quantiles", "--task regression":
        assert option in run(f"{fit} --event status {option}", status=1).err
    run(f"{fit} --event status -o lives.bagwood")
    run(f"{fit} -o numbers.bagwood")
    assert "fit --event" in run("predict numbers.bagwood trial.csv --at 3", status=1).err
    assert "--event" in run("evaluate numbers.bagwood trial.csv --event status", status=1).err
    for option in "--at soon", "--at -1", "--interval 0.9", "--probabilities", "--explain":
        assert "--at" in run(f"predict lives.bagwood trial.csv {option}", status=1).err
    for changed, words in [
        (trial.assign(status=trial["status"] + 1), "--event status=2"),
        (trial.assign(status=np.take(["survived", "died"], trial["status"])), "status=VALUE"),
        (trial.assign(status=0), "no events"),
        (trial.assign(days=trial["days"] - 5), "negative"),
        (trial.assign(days=trial["days"].shift()), "'days' is missing in 1 row"),
    ]:
        changed.to_csv("trial.csv", index=False)
        assert words in run(f"{fit} --event status", status=1).err
