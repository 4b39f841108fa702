"""Making a training table ready for the grower, once for all trees."""
