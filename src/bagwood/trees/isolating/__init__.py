"""Isolation trees (Liu, Ting and Zhou, 2008), in which odd rows have short paths.

They search nothing and see a few hundred rows each, so they are cut from the values themselves,
and not from ranks. What comes out is a ``Forest`` like any other.
"""

from .learner import IsolationLearner, depth_limit, draw_features

__all__ = ["IsolationLearner", "depth_limit", "draw_features"]
