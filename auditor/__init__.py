"""treeproof: proofs about tree ensembles, with certificates that anyone can re-check."""
