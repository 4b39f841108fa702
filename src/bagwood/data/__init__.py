"""Users' tables, targets and weights, turned into the plain arrays that kernels take."""

from .columns import Kind
from .doubts import InputWarning, no_input_warnings
from .fingerprints import Fingerprint, duplicate_share, hash_rows
from .names import pick_columns
from .schema import Schema
from .tables import Table, is_dask, read_any
from .targets import Target, check_weights, encode_groups, number_labels, read_classes, read_numbers
from .text import warn_of_false_categories

__all__ = [
    "Fingerprint",
    "InputWarning",
    "Kind",
    "Schema",
    "Table",
    "Target",
    "check_weights",
    "duplicate_share",
    "encode_groups",
    "hash_rows",
    "is_dask",
    "no_input_warnings",
    "number_labels",
    "pick_columns",
    "read_any",
    "read_classes",
    "read_numbers",
    "warn_of_false_categories",
]
