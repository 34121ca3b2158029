"""The kinds of claim, a file for each family.

A rule takes a space, the evidence and the claim's fields. Its docstring is its theorem. It returns what it has
established, as a frozen dataclass that extends `Established`, or raises Invalid.

A new kind needs its rule here, its sentence in sentences.py, and a line that names both in rules.py.
"""
