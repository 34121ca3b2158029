"""Short programs over the oracle, which the questions share: G, E, cores, hitting sets and the largest change."""
