"""Dask, plugged into the engine.

``distributed`` makes a cluster the engine's executor, for data that one machine holds.
``fitting`` and ``predicting`` take Dask collections, which no machine need hold whole.
"""

from .connecting import distributed

__all__ = ["distributed"]
