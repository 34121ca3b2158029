"""Reads a case file, with its models, table and checks."""
