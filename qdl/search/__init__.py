"""QDL8.5 on yes-or-no tests: the optimal tree of every quantile, in one search. docs/qdl.md has the method."""
