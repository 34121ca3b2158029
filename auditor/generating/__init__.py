"""Writes the files that are made from other sources: python -m auditor.generating"""
