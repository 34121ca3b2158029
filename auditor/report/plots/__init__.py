"""The pictures that `plot()` draws. Each takes matplotlib axes, or None for new ones, and returns them."""
