"""One tree, bagged trees and a random forest, judging the quality of bananas.

It follows the chapter on bagging in O. Schabenberger's "Statistical Learning". The data are by
Kaggle user l3llff (kaggle.com/datasets/l3llff/banana), split into two halves of 4,000 rows.

    python examples/banana.py FOLDER_WITH_THE_DATA --output banana_results
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt

import bagwood as bw

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data", type=Path, help="the folder of banana_train.csv and banana_test.csv")
parser.add_argument("--output", type=Path, default=Path("banana_results"), help="for the plots")
arguments = parser.parse_args()

X, X_test = (bw.read_table(arguments.data / f"banana_{half}.csv") for half in ("train", "test"))
y, y_test = X.pop("Quality"), X_test.pop("Quality")
arguments.output.mkdir(parents=True, exist_ok=True)


def show(heading, *results):
    print(f"\n=== {heading} ===", *results, sep="\n\n")


def keep(name, ax):
    ax.figure.savefig(arguments.output / f"{name}.png")
    plt.close(ax.figure)


keep("histograms", bw.plot.histograms(X, y)[0])

# These are the defaults of R's tree(): a split must remove 1% of the root's deviance, here 1 bit.
tree = bw.DecisionTreeClassifier(
    criterion="entropy",
    min_samples_leaf=5,
    min_samples_split=10,
    min_impurity_decrease=0.01,
    prune="cv",
    random_state=0,
).fit(X, y)
show("One tree", bw.summary(tree), tree.pruning_path_, bw.confusion(y_test, tree.predict(X_test)))
keep("tree", bw.plot.tree(tree))
keep("pruning", bw.plot.pruning(tree))

# That tree stopped early. Without the 1% rule, bagging has a fairer rival.
deep_tree = bw.DecisionTreeClassifier(**tree.get_params() | {"min_impurity_decrease": 0.0})
deep_tree.fit(X, y)
show("Will bagging help?", bw.bias_variance(bw.DecisionTreeClassifier(), X, y, random_state=0))

# Bagging is a forest that may use every input at every split.
bagged = bw.RandomForestClassifier(max_features=None, random_state=0).fit(X, y)
matrix = bw.confusion(y_test, bagged.predict(X_test))
importance = bw.oob_importance(bagged, X, y)
show("Bagged trees", bw.summary(bagged, X_test, y_test), matrix, importance)
keep("confusion", bw.plot.confusion(matrix))
keep("importance_permutation", bw.plot.importance(importance, measure="permutation"))
keep("importance_gini", bw.plot.importance(importance, measure="impurity"))

forest = bw.RandomForestClassifier(random_state=0).fit(X, y)
show("Random forest", bw.summary(forest, X_test, y_test))
keep("oob_curve", bw.plot.oob_curve(forest))
bw.report(forest, X, y, arguments.output / "report.html", X_test=X_test, y_test=y_test)

models = {
    f"Tree of {tree.get_n_leaves()} leaves": tree,
    f"Tree of {deep_tree.get_n_leaves()} leaves": deep_tree,
    "Bagged trees": bagged,
    "Random forest": forest,
}
accuracies = (f"{name:<20}{model.score(X_test, y_test):.2%}" for name, model in models.items())
show("Accuracy on the test rows", "\n".join(accuracies))
print(f"\nThe plots and the report are in {arguments.output}")
