import io
import json
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from bagwood.cli import app


class Outcome(NamedTuple):
    out: str
    err: str

    def json(self):
        return json.loads(self.out)

    def frame(self, **options):
        return pd.read_csv(io.StringIO(self.out), **options)


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    """Run a command in an empty folder. The first argument is split at spaces."""
    monkeypatch.chdir(tmp_path)

    def run(command, *more, status=0):
        with pytest.raises(SystemExit) as ended:
            app.run([*command.split(), *map(str, more)])
        outcome = Outcome(*capfd.readouterr())
        assert ended.value.code == status, outcome.err
        return outcome

    return run


@pytest.fixture
def fruit(run):
    """A table, also saved as fruit.csv. Grade follows size, and price follows the farm."""
    rng = np.random.default_rng(0)
    size, farm = rng.normal(size=200).round(2), rng.choice(["007", "7", "012"], 200)
    frame = pd.DataFrame(
        {
            "id": [f"F{i}" for i in range(200)],
            "size": size,
            "farm": farm,
            "grade": np.where(size > 0, "good", "bad"),
            "price": (np.where(farm == "007", 50, 10) + rng.normal(size=200)).round(2),
        }
    )
    frame.to_csv("fruit.csv", index=False)
    return frame


@pytest.fixture
def models(run, fruit):
    """grade.bagwood and price.bagwood."""
    run("fit fruit.csv -t grade --ignore price --trees 30 -o grade.bagwood")
    run("fit fruit.csv -t price --ignore grade --trees 30 --max-features 2 -o price.bagwood")
