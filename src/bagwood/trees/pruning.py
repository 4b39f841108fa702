"""Weakest-link pruning (Breiman, Friedman, Olshen and Stone, 1984)."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import kernel, subroutine
from .._compiled.spans import Span
from .criteria import ABSOLUTE, CRITERIA
from .decoding import Nodes
from .forest import Forest
from .leaf_notes import LeafNotes
from .leaf_rules import with_predictions
from .node_notes import count_values
from .statistics import leaves_in_order

Floats = NDArray[np.float64]
_SAME = 1e-9  # Penalties this close, relatively, are one: they differ by rounding alone.


def node_risks(tree: Nodes, loss: str) -> Floats:
    """Each node's total loss on its training rows, were it a leaf.

    ``loss`` is ``"impurity"``, the name of a regression criterion's own loss, or for classes
    ``"misclassification"`` or ``"deviance"``.
    """
    nodes, criterion = tree.statistics, CRITERIA[tree.forest.criterion]
    weight, observed, predicted = nodes.weight, nodes.observed, nodes.value
    if loss == "impurity":
        return weight * nodes.impurity
    if criterion.formula == ABSOLUTE and tree.forest.node_notes is not None:
        return np.asarray(weight * np.fmax(nodes.impurity, tree.forest.node_notes[:, -1]))
    if own := criterion.loss:
        # What is lost by not predicting the mean is the loss at the mean.
        excess = 0 if observed is predicted else own.of_rows(observed, predicted).mean(axis=1)
        return np.asarray(weight * (own.per_impurity * nodes.impurity + excess))
    if loss == "misclassification":
        return np.asarray(weight * (1 - observed[np.arange(len(tree)), predicted.argmax(axis=1)]))
    logs = np.log(predicted, where=predicted > 0, out=np.zeros_like(predicted))
    return np.asarray(-2 * weight * (observed * logs).sum(axis=1))


class WeakestLinks(NamedTuple):
    """The nested subtrees that are best under some penalty per leaf, from the largest down."""

    penalties: Floats  # From which each is best; the first, for the whole tree, is -inf.
    n_leaves: NDArray[np.int64]
    risks: Floats
    collapse_at: Floats  # For each node, from which penalty it is a leaf or gone; leaves -inf.


def weakest_links(tree: Nodes, risks: Floats) -> WeakestLinks:
    """A single tree's whole pruning path, for the given risk of each node."""
    n_nodes, splits = len(tree), np.flatnonzero(~tree.is_leaf)
    gains = np.where(tree.is_leaf, 0, risks - risks[tree.left] - risks[tree.right])
    gains[gains < 1e-13 * risks] = 0
    collapse_at = np.full(n_nodes, -np.inf)
    _find_penalties(tree.left, gains.copy(), np.full((4, n_nodes), -1), collapse_at)
    order = splits[np.argsort(collapse_at[splits])]
    steps = collapse_at[order]
    firsts = np.diff(steps, prepend=-np.inf) > _SAME * steps
    collapse_at[order] = steps[firsts][firsts.cumsum() - 1]
    n_collapsed = np.append(np.flatnonzero(firsts), len(order))
    return WeakestLinks(
        np.append(-np.inf, steps[firsts]),
        len(order) + 1 - n_collapsed,
        risks[tree.is_leaf].sum() + np.append(0, gains[order].cumsum())[n_collapsed],
        collapse_at,
    )


def collapse(whole: Nodes, splits: NDArray[np.bool_]) -> Forest:
    """The single tree that keeps the marked splits only. A marked node's parent is marked."""
    tree, statistics, kept = whole.forest, whole.statistics, splits[whole.parent]
    kept[0] = True
    renumbered, nodes = kept.cumsum() - 1, tree.nodes.copy()
    nodes["skip"][splits] = renumbered[whole.left[splits]] - renumbered[splits]
    new_leaves = np.flatnonzero(kept & ~splits & ~whole.is_leaf)
    nodes["skip"][new_leaves] = nodes["input"][new_leaves] = 0
    if (node_notes := tree.node_notes) is not None:
        node_notes, n_values = node_notes[kept], count_values(tree.n_classes, tree.n_outputs)
        node_notes[renumbered[new_leaves], :n_values] = statistics.observed[new_leaves, -n_values:]
    starts = np.array([0, kept.sum()])
    pruned = replace(tree, nodes=nodes[kept], node_starts=starts, node_notes=node_notes)
    pruned = with_predictions(pruned, renumbered[new_leaves], statistics.value[new_leaves])
    leaves = np.flatnonzero(kept)[leaves_in_order(pruned)]
    deviations = None if tree.n_classes else np.sqrt(statistics.impurity[leaves])
    notes = LeafNotes.compact(statistics.rows[leaves], statistics.weight[leaves], deviations)
    return replace(pruned, notes=notes)


def prune(forest: Forest, ccp_alpha: float) -> Forest:
    """Prune each tree at a penalty per leaf, on the scale of the mean impurity."""

    def pruned(tree: Nodes) -> Forest:
        links = weakest_links(tree, node_risks(tree, "impurity"))
        penalty = ccp_alpha * tree.statistics.weight[0] * (1 + _SAME)
        return collapse(tree, links.collapse_at > penalty)

    return Forest.join(pruned(Nodes(forest[i : i + 1])) for i in range(len(forest)))


@kernel
def _find_penalties(lefts: Span, gains: Span, links: Any, penalties: Span) -> None:
    """Bottom up, each split takes in the groups of splits below it that would outlast it.

    A group collapses at its mean gain. The groups below a node wait in a skew heap, greatest
    first, so that the whole path takes O(n log n).
    """
    heaps, sizes, firsts, seconds = links[0], links[1], links[2], links[3]
    for at in range(len(lefts) - 1, -1, -1):
        if lefts[at] < 0:
            continue
        heap = _merge(heaps[lefts[at]], heaps[lefts[at] + 1], penalties, firsts, seconds)
        sizes[at] = 1
        while heap >= 0 and penalties[heap] >= gains[at] / sizes[at]:
            gains[at] += gains[heap]
            sizes[at] += sizes[heap]
            heap = _merge(firsts[heap], seconds[heap], penalties, firsts, seconds)
        penalties[at], heaps[at], firsts[at] = gains[at] / sizes[at], at, heap
    for at in range(len(lefts)):  # No split outlasts its parent.
        for child in range(lefts[at], lefts[at] + 2 * (lefts[at] >= 0)):
            penalties[child] = min(penalties[child], penalties[at])


@subroutine
def _merge(a: int, b: int, keys: Span, firsts: Span, seconds: Span) -> int:
    """The root of two skew heaps made one; -1 is an empty heap."""
    root = parent = -1
    while a >= 0 or b >= 0:
        if a < 0 or (b >= 0 and keys[b] > keys[a]):
            a, b = b, a
        if parent < 0:
            root = a
        else:
            firsts[parent] = a
        if b < 0:
            break
        parent, a = a, seconds[a]
        seconds[parent] = firsts[parent]
    return root
