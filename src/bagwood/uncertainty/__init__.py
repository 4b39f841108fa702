"""How sure a regression model is: prediction intervals, and conditional quantiles."""
