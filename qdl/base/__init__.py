"""The base: what carries the trend, so that the quantile trees need only describe the spread around it."""
