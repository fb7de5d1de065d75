"""The formats of `report`, one module each."""
