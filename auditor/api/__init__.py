"""The Python interface: `Auditor`, and what its methods return."""
