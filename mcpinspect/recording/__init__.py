"""Recordings: their format, the writer, the tailing reader, and their register in the state directory.

A recording is the only link between a proxy and whatever watches it. docs/formats.md describes the file.
"""
