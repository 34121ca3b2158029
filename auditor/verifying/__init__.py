"""What `audit verify` adds to the trusted checkers. It needs the rest of treeproof, so it is no part of them.

Each step can only turn valid evidence invalid, never the other way round.
"""
