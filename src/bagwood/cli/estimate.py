"""``bagwood estimate``."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import bagwood as bw

from .._results import Table
from . import console
from .arguments import JsonFlag, Reading, SeedOption, TableArgument, option

_option = partial(option, None)
_EXACT = ("bagged-median", "bagged-quantile", "bragged-mean", "hodges-lehmann")
_STATISTICS = ("mean", "median", "quantile", "std", "var", "mad", "trimmed-mean")
_ESTIMATORS = [f"{way}-{name}" for name in _STATISTICS for way in ("bagged", "bragged")]


@dataclass(frozen=True)
class Method:
    """How to estimate."""

    estimator: Annotated[
        str,
        _option(
            f"hodges-lehmann, or bagged- or bragged- followed by one of {', '.join(_STATISTICS)}.",
            metavar="NAME",
        ),
    ] = "bagged-median"
    m: Annotated[
        int | None,
        _option("Resample size: all rows, or 2 for bragged-mean.", "--m", min=1, metavar="M"),
    ] = None
    q: Annotated[float | None, _option("Which quantile, such as 0.9.", "--q", metavar="Q")] = None
    resamples: Annotated[
        int, _option("How many to draw, where there is no exact formula.", min=2, metavar="N")
    ] = 10_000
    seed: SeedOption = 0

    def __post_init__(self) -> None:
        if self.estimator not in (*_ESTIMATORS, *_EXACT):
            raise ValueError(
                f"There is no estimator {self.estimator!r}. Choose hodges-lehmann,"
                f" {', '.join(_ESTIMATORS)}."
            )
        if self.estimator.endswith("quantile") != (self.q is not None):
            raise ValueError("--q goes with bagged-quantile or bragged-quantile, and they need it.")
        if self.estimator == "hodges-lehmann" and self.m is not None:
            raise ValueError(
                "hodges-lehmann always takes pairs. For another --m, use bragged-mean."
            )

    def figures(self, values: Any) -> dict[str, Any]:
        """The estimate, between the resample size and the plain mean and median."""
        import numpy as np

        pairs = self.estimator in ("bragged-mean", "hodges-lehmann")
        m = self.m or (2 if pairs else len(values))
        figures: dict[str, Any] = {"rows": len(values), "m": m}
        quantile: dict[str, Any] = {} if self.q is None else {"q": self.q}
        if self.estimator == "hodges-lehmann":
            figures["estimate"] = bw.hodges_lehmann(values) if len(values) > 1 else values[0]
        elif self.estimator in _EXACT:
            figures["estimate"] = getattr(bw, self.estimator.replace("-", "_"))(
                values, m=m, **quantile
            )
        else:
            way, statistic = self.estimator.replace("-", "_").split("_", 1)
            result = (bw.bag if way == "bagged" else bw.brag)(
                values,
                statistic,
                m=m,
                n_resamples=self.resamples,
                statistic_kwargs=quantile,
                random_state=self.seed,
            )
            figures |= {"estimate": result.estimate, "mc_error": result.mc_error}
        return figures | {"mean": np.mean(values), "median": np.median(values)}


def estimate(
    source: TableArgument,
    *,
    column: Annotated[
        str, _option("The numbers to summarise.", "--column", "-c", metavar="COLUMN")
    ],
    by: Annotated[str | None, _option("Estimate for each of its values.", metavar="COLUMN")] = None,
    method: Method,
    as_json: JsonFlag = False,
    reading: Reading,
) -> None:
    """Estimate a column's centre or spread, by bagging or bragging.

    Bagging takes the mean of a statistic over resamples; bragging takes the median.

    Examples:
      bagwood estimate wages.csv --column pay --estimator bagged-median --m 21
      bagwood estimate wages.csv --column pay --estimator bragged-mean --by site
    """
    from ..io.tables import Wanted, open_table, to_frame
    from .reading import table_options, with_target

    with open_table(source, table_options(reading)) as reader:
        column, by = reader.find(column), by and reader.find(by)
        table = reader.read([*([Wanted(by)] if by else []), Wanted(column, "number")])
        console.note(*reader.notes())
    frame = to_frame(with_target(table, column, source))
    groups = frame.groupby(by, dropna=False, observed=True) if by else [(column, frame)]
    labels = [label.item() if hasattr(label, "item") else label for label, _ in groups]
    results = [method.figures(rows[column].to_numpy(float)) for _, rows in groups]

    if as_json:
        grouped = [{"group": label} | row for label, row in zip(labels, results, strict=True)]
        body = {"by": by, "groups": grouped} if by else results[0]
        console.show_json({"column": column, "estimator": method.estimator} | body)
        return
    titles = {"estimate": method.estimator, "mc_error": "Monte Carlo error"}
    header = [by or "column", *(titles.get(key, key) for key in results[0])]
    rows = [
        [str(label) if label == label else "(missing)", *map(console.figure, result.values())]
        for label, result in zip(labels, results, strict=True)
    ]
    console.show(Table(header, rows).to_text())
