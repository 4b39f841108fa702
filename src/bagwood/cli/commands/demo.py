"""``bagwood demo``."""

import bagwood as bw

from .. import console
from ..arguments import JsonFlag, SeedOption


def demo(seed: SeedOption = 0, as_json: JsonFlag = False) -> None:
    """Fit a forest on a real data set, with no file needed.

    Example:
      bagwood demo
    """
    from sklearn.datasets import load_breast_cancer
    from sklearn.model_selection import train_test_split

    console.say(
        "Telling malignant from benign tumours by 30 measurements of their cell nuclei\n"
        "(Breast Cancer Wisconsin data of Wolberg, Street and Mangasarian; a quarter held out).\n"
    )
    data = load_breast_cancer(as_frame=True)
    diagnosis = data.target.map(dict(enumerate(data.target_names.tolist()))).rename("diagnosis")
    X, X_test, y, y_test = train_test_split(
        data.data, diagnosis, stratify=diagnosis, random_state=seed
    )
    forest = bw.RandomForestClassifier(random_state=seed).fit(X, y)
    console.show_result(bw.summary(forest, X_test, y_test), as_json)
    console.say("\nNow on a table of your own: bagwood fit TABLE --target COLUMN")
