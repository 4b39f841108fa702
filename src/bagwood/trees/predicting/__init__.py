"""From rows to leaves to predictions.

``routing`` has the rule for one step, and ``staging`` a faster form of it for many rows.
``walking`` takes many rows to their leaves together, and ``traversal`` adds up what is there.
``sparse_walking`` does both for a sparse table.
"""
