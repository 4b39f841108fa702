"""Splitting small nodes sixteen at a time, one in each lane.

Most of a full tree's nodes have a few rows. By itself such a node leaves the lanes empty, and each
of its steps waits for the last. So the grower leaves them ``waiting``, and ``growing`` takes
sixteen of about one size as a *bundle*. ``loading`` puts their rows side by side, ``features``
draws and reads each node's own features, and ``search`` tries every cut. ``dividing`` makes the
children, which are leaves or wait in turn, and the nodes that have no split become ``leaves``.
"""
