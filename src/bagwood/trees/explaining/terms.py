"""A split's terms, for explanations that must follow each input of a combination."""

from ..._compiled.jit import inline
from ..._compiled.spans import Span
from ..layout import RawTrees, source_of
from ..transforms import COMBINED, read_transform


@inline
def terms_of(trees: RawTrees, tree: int, at: int) -> tuple[Span, int]:
    """The terms that ``trees.nodes[at]`` combines, and their number: 0 if it reads one feature."""
    pool = trees.pool[trees.pool_starts[tree] :]
    transform = source_of(trees.nodes[at]) - trees.n_features
    if transform < 0:
        return pool, 0
    kind, _, start, size = read_transform(pool, transform)
    return (pool[start:], size) if kind == COMBINED else (pool, 0)
