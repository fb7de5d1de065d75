"""The wire, without I/O: JSON text, framing, JSON-RPC messages and the two protocol eras.

Nothing here rejects what a peer sent. Frames keep their bytes, and whatever is odd about them is described.
"""
