"""The kinds of claim, a file for each family. rules.py lists them.

A rule takes a space, the evidence and the claim's fields. Its docstring is its theorem. It returns what it has
established, or raises Invalid.
"""
