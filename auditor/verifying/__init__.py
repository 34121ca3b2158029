"""What `audit verify` adds to the trusted checkers. It needs the rest of treeproof, so it is no part of them.

Each step can only turn valid evidence invalid, never the other way round. The exception is parallel.py, with worker.py
and shares.py, which spreads the trusted checker over the cores, and so carries the truth. `--jobs 1` leaves it out.
"""
