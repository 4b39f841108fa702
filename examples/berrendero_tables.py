"""The tables and figures of J. R. Berrendero (2007), "The bagged median and the bragged mean".

The paper's own figures stand beside the computed ones. Two differ, as the manual's page on
robust estimation explains. The figures go to berrendero_figures.png in the current folder.
"""

import math

import matplotlib.pyplot as plt

from bagwood import plot, robustness


def show(title, sizes, lines):
    print(title)
    for label, figures in {"m": sizes, **lines}.items():
        print(f"  {label:<24}" + "".join(f"{figure:>8g}" for figure in figures))
    print()


def breakdown_points(estimator, sizes):
    return [robustness.breakdown_point(estimator, 50, m, 1000, alpha=0.001) for m in sizes]


sizes = [2, 10, 20, 50, 100, math.inf]
show(
    "Table 1. Breakdown point of the bagged median (n = 50, 1,000 resamples, alpha = 0.001)",
    sizes,
    {
        "computed": breakdown_points("bagged_median", sizes),
        "paper": [0, 0.02, 0.08, 0.18, 0.26, 0.5],
    },
)

sizes = [2, 3, 4, 5]
show(
    "Table 2. Breakdown point of the bragged mean (the same settings)",
    sizes,
    {"computed": breakdown_points("bragged_mean", sizes), "paper": [0.24, 0.375, 0.12, 0.1]},
)

efficiencies = [robustness.efficiency("bragged_mean", m) for m in sizes]
sensitivities = [robustness.gross_error_sensitivity("bragged_mean", m) for m in sizes]
show(
    "Table 3. The bragged mean on normal data",
    sizes,
    {
        "efficiency, %": [round(100 * share, 1) for share in efficiencies],
        "efficiency, paper": [95.5, 98.1, 98.9, 99.3],
        "gross-error sensitivity": [round(bound, 2) for bound in sensitivities],
        "sensitivity, paper": [1.77, 2.17, 2.51, 2.8],
    },
)

figure, axes = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
plot.weights(n=51, m=range(1, 102, 10), ax=axes[0, 0])
plot.breakdown("bagged_median", ax=axes[0, 1])
plot.breakdown("bragged_mean", ax=axes[1, 0])
plot.influence("bragged_mean", ax=axes[1, 1])
figure.savefig("berrendero_figures.png")
print("Figures 1 to 4 are in berrendero_figures.png")
