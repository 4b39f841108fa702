"""The one tree grower, a file for each stage.

For each node, ``grower`` has ``channels`` sum up its rows, and then for each drawn feature has
``keys`` read a whole number for each row, ``search`` total the channels left of candidate cuts
and ``criteria`` score them. ``partition`` divides the rows at the best cut.
"""
