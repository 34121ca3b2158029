"""Runs a case: its tasks, the workers that share them, the journal of results, and the bundle."""
