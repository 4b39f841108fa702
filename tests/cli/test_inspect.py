def test_inspect_a_table(run, fruit):
    identifier, size, farm, *_ = run("inspect fruit.csv --json").json()["columns"]
    assert identifier["left_out"] == "identifiers"
    assert (size["type"], size["max"]) == ("number", fruit["size"].max())
    assert (farm["type"], farm["distinct"]) == ("text", 3)
    assert "200 rows, 5 columns" in run("inspect fruit.csv").out


def test_inspect_a_model(run, models):
    assert "RandomForestClassifier" in run("inspect grade.bagwood").out
    assert "RandomForestClassifier" in str(run("inspect grade.bagwood --json").json())
