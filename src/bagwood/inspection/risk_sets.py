"""A second estimate of a survival forest's rise in loss, to which follow-up adds nothing.

Log-rank scores grow with the time at risk. So an input that only sets how long rows are followed,
such as the year of entry, helps to predict them wherever other inputs matter.

Here only the rows with an event are shuffled, and each borrows from a row that was still at risk
at its time. If an input has no bearing on the hazard, the row's own value and the borrowed one are
alike, however the rows are censored. If it has, the score predicted for the event's span falls.

Where censoring is random and the inputs are independent, twice that fall is the usual rise. But it
is too high for an input that merely resembles one that matters, so the lesser of the two counts.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..bagging import Numbers, OutOfBag, RowLists
from ..tasks.life_table import LifeTable
from ..tasks.task import Floats
from .forest_rise import Bins, Line, forest_rise, row_terms
from .permuting import BatchRises, Permuter
from .significance import ForestRise


def rise_within_risk_sets(
    permuter: Permuter,
    shuffle: Callable[[Permuter], Iterator[BatchRises]],
    target: Floats,
    bins: Bins,
    oob: OutOfBag,
    seed: int,
) -> ForestRise:
    """That estimate for each group of inputs. `shuffle` runs a permuter over all the members."""
    weights, n_spans = permuter.loss.weights, permuter.loss.truth.n_outputs
    table = LifeTable.of(target, weights)
    span_of_row = np.searchsorted(table.spans(n_spans), table.step_of_row)
    events = target[:, 1:] * (span_of_row[:, None] == range(n_spans))
    loss = replace(permuter.loss, truth=Numbers(events, n_spans, weights))
    # About a level line at 0, all that is left of the rise in that loss is the fall.
    line = Line(slope=0.0, intercepts=np.zeros(n_spans), variance=1 / n_spans**2)
    permuter = replace(
        permuter,
        loss=loss,
        terms=row_terms(loss, oob, line, bins, seed),
        donors_of=partial(draw_donors_at_risk, target[:, 0], target[:, 1] * weights > 0, weights),
    )
    bin_sums = np.asarray(sum(batch.bin_sums for batch in shuffle(permuter)))
    return forest_rise(bin_sums, bins, loss, oob, line)


def lesser(one: ForestRise, other: ForestRise) -> ForestRise:
    """For each group of inputs, the figures of the smaller rise."""
    mean, std_error, extrapolation = np.where(one.mean <= other.mean, one[:3], other[:3])
    return ForestRise(mean, std_error, extrapolation, one.degrees_of_freedom)


def draw_donors_at_risk(
    time: Floats,
    event: NDArray[np.bool_],
    weights: Floats,
    held_out: RowLists,
    keys: NDArray[np.uint64],
) -> NDArray[np.int32]:
    """For each event, a row of its list that lasted as long, by weight. Others keep their own."""
    donors = held_out.rows.copy()
    for i, key in enumerate(keys):
        rows = donors[held_out.span(i)]
        latest_first = rows[np.argsort(-time[rows], kind="stable")]
        last_at_risk = np.searchsorted(-time[latest_first], -time[rows[event[rows]]], "right") - 1
        weight_so_far = weights[latest_first].cumsum()
        drawn = np.random.default_rng(key).uniform(0, weight_so_far[last_at_risk])
        rows[event[rows]] = latest_first[weight_so_far.searchsorted(drawn)]
    return donors
