"""Findings: one small module for each family. Checks take values and return values, and never raise on odd input."""
