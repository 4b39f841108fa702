from pathlib import Path

import onnxruntime

import bagwood as bw


def test_export_writes_a_model_that_predicts_alike(run):
    X = [[0.1], [0.2], [0.3]] * 5
    model = bw.RandomForestClassifier(5, random_state=0).fit(X, [*"abc"] * 5)
    bw.save(model, "model.bagwood")
    run("export model.bagwood -o model.onnx")
    found = onnxruntime.InferenceSession("model.onnx").run(["prediction"], {"X": X})[0]
    assert found.tolist() == model.predict(X).tolist()


def test_export_names_what_is_wrong_and_writes_nothing(run):
    bw.save(bw.RandomForestRegressor(2).fit([[0, "a"], [1, "b"]], [0, 1]), "model.bagwood")
    assert "model.onnx" in run("export model.bagwood -o model.pmml", status=1).err
    assert "no folder" in run("export model.bagwood -o lost/model.onnx", status=1).err
    assert "both text and numbers" in run("export model.bagwood -o model.onnx", status=1).err
    assert [path.name for path in Path().iterdir()] == ["model.bagwood"]
