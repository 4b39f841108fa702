"""The one tree grower, a file for each stage.

``bags`` lists a tree's rows. For each node, ``grower`` has ``channels`` sum up its rows.
``splitting`` then draws features, and for each has ``keys`` read a whole number for every row,
``search`` total the channels left of candidate cuts (in large nodes by ``histograms``) and
``gains`` rate them. ``partition`` divides the rows at the best cut, and ``thresholds`` records it.
A node that is not split goes to ``leaves``. What they share is in ``workspace``. ``constraints``,
``poisson`` and ``absolute`` hold what only some trees need.

Small nodes are left to ``bundles``, which take the same steps for sixteen at once. For a sparse
table, ``sparse_keys`` takes the place of ``keys``, and reads from ``sparse_index``.
"""
