"""From rows to leaves to predictions.

``routing`` has the rule for one step. For a dense table, ``dense`` drops ``repeats`` and sorts the
rows, and the kernel in ``traversal`` takes them a tile at a time: it copies them into ``columns``,
leads ``parties`` through the top of each tree, finishes their single ``walks``, and adds up the
leaves. ``sparse_walking`` does all that for a sparse table.
"""
