"""``bagwood estimate``."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import bagwood as bw

from ..._results import Table
from .. import console
from ..arguments import JsonFlag, Reading, SeedOption, TableArgument, option

_EXACT = ("bagged-median", "bagged-quantile", "bragged-mean", "hodges-lehmann")
_STATISTICS = ("mean", "median", "quantile", "std", "var", "mad", "trimmed-mean")
_ESTIMATORS = [f"{way}-{name}" for name in _STATISTICS for way in ("bagged", "bragged")]


@dataclass(frozen=True)
class Method:
    """How to estimate."""

    estimator: Annotated[
        str | None,
        option(
            "hodges-lehmann (the default), or bagged- or bragged- followed by one of"
            f" {', '.join(_STATISTICS)}.",
            metavar="NAME",
        ),
    ] = None
    m: Annotated[
        int | None,
        option(
            "Resample size: all rows, or 2 for bragged-mean. Alone, it means bagged-median.",
            "--m",
            min=1,
            metavar="M",
        ),
    ] = None
    q: Annotated[
        float | None, option("Which quantile, such as 0.9.", "--q", min=0, max=1, metavar="Q")
    ] = None
    level: Annotated[float, option("Confidence level of the interval.", metavar="SHARE")] = 0.95
    resamples: Annotated[
        int, option("How many to draw, where there is no exact formula.", min=2, metavar="N")
    ] = 10_000
    seed: SeedOption = 0

    def __post_init__(self) -> None:
        if self.name not in (*_ESTIMATORS, *_EXACT):
            raise ValueError(
                f"There is no estimator {self.name!r}. Choose hodges-lehmann,"
                f" {', '.join(_ESTIMATORS)}."
            )
        if self.name.endswith("quantile") != (self.q is not None):
            raise ValueError("--q goes with bagged-quantile or bragged-quantile, and they need it.")
        if self.name == "hodges-lehmann" and self.m is not None:
            raise ValueError(
                "hodges-lehmann always takes pairs. For another --m, use bragged-mean."
            )
        if not 0 < self.level < 1:
            raise ValueError(f"--level must be above 0 and under 1, such as 0.95: got {self.level}")

    @property
    def name(self) -> str:
        """The estimator given, or the default, which for a resample size cannot be of pairs."""
        return self.estimator or ("hodges-lehmann" if self.m is None else "bagged-median")

    def figures(self, values: Any, label: str) -> dict[str, Any]:
        """The estimate and its interval, between the sizes and the plain mean and median."""
        import numpy as np

        from ...stats.exact_intervals import exact_estimate, exact_interval
        from ...stats.units import NoIntervalError

        m = self.m or (2 if self.name in ("bragged-mean", "hodges-lehmann") else len(values))
        name = self.name.replace("-", "_")
        quantile: dict[str, Any] = {} if self.q is None else {"q": self.q}
        interval: Callable[[float], tuple[float, float]]
        if self.name in _EXACT:
            q = quantile.get("q", 0.5)
            estimate, simulation = exact_estimate(name, values, m, q), {}
            interval = partial(exact_interval, name, values, m, q=q, seed=self.seed)
        else:
            way, statistic = name.split("_", 1)
            result = (bw.bag if way == "bagged" else bw.brag)(
                values,
                statistic,
                m=m,
                n_resamples=self.resamples,
                statistic_kwargs=quantile,
                random_state=self.seed,
            )
            estimate, simulation = result.estimate, {"mc_error": result.mc_error}
            interval = result.interval
        low = high = np.nan
        if len(values) == 1:
            console.note(f"{label} has one row, and so no interval.")
        else:
            try:
                low, high = interval(self.level)
            except NoIntervalError as refusal:  # One small group must not cost the rest theirs.
                console.note(f"{label} has no interval. {refusal}")
        return {
            "rows": len(values),
            "m": m,
            "estimate": estimate,
            "low": low,
            "high": high,
            **simulation,
            "mean": np.mean(values),
            "median": np.median(values),
        }


def estimate(
    source: TableArgument,
    *,
    columns: Annotated[
        list[str], option("The numbers to summarise.", "--column", "-c", metavar="COLUMN")
    ],
    by: Annotated[
        list[str] | None,
        option("Estimate for each of its values. Repeat it for combinations.", metavar="COLUMN"),
    ] = None,
    method: Method,
    as_json: JsonFlag = False,
    reading: Reading,
) -> None:
    """Estimate a column's centre or spread, with a confidence interval.

    The default, Hodges-Lehmann, withstands up to 29% of outliers. Bagging takes the mean of a
    statistic over resamples; bragging takes the median.

    Examples:
      bagwood estimate wages.csv --column pay --by site --by year
      bagwood estimate wages.csv --column pay --estimator bagged-quantile --q 0.9
    """
    from ...io.tables import Wanted, open_table, to_frame
    from ..reading import find_columns, table_options, with_target

    if len(columns) > 1:
        raise ValueError("estimate takes one --column. Run it once for each.")
    with open_table(source, table_options(reading)) as reader:
        column, by = reader.find(columns[0]), list(dict.fromkeys(find_columns(reader, by)))
        if column in by:
            raise ValueError(f"{column!r} cannot be both the --column and a --by.")
        table = reader.read([*map(Wanted, by), Wanted(column, "number")])
        console.note(*reader.notes())
    frame = to_frame(with_target(table, column, source))
    groups = frame.groupby(by, dropna=False, observed=True) if by else [((column,), frame)]
    keys = [list(map(_as_written, key)) for key, _ in groups]
    labels = [["(missing)" if v is None else console.label(v) for v in key] for key in keys]
    results = [
        method.figures(rows[column].to_numpy(float), repr(", ".join(label)))
        for label, (_, rows) in zip(labels, groups, strict=True)
    ]

    if as_json:
        request = {"column": column, "estimator": method.name, "level": method.level}
        console.show_json(request | (_grouped(by, keys, results) if by else results[0]))
        return
    level = f"{100 * method.level:g}%"
    titles = {"estimate": method.name, "mc_error": "Monte Carlo error"}
    titles |= {"low": f"{level} from", "high": "to"}
    header = [*(by or ["column"]), *(titles.get(key, key) for key in results[0])]
    rows = [
        [*label, *(console.figure(v) if v == v else "" for v in result.values())]
        for label, result in zip(labels, results, strict=True)
    ]
    console.show(Table(header, rows).to_text())


def _as_written(value: Any) -> Any:
    """A value of a --by column, plain. With gaps, pandas has made floats of whole numbers."""
    if value != value:
        return None
    value = value.item() if hasattr(value, "item") else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _grouped(by: list[str], keys: list[list[Any]], results: list[dict[str, Any]]) -> dict[str, Any]:
    """The groups as JSON. With a single --by, names and labels are not put in lists."""
    names, *labels = (key if len(by) > 1 else key[0] for key in (by, *keys))
    groups = [{"group": label} | row for label, row in zip(labels, results, strict=True)]
    return {"by": names, "groups": groups}
