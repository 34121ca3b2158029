"""One file for each kind of check. The docstring of each is the help of its command."""
