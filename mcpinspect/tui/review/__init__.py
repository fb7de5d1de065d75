"""The review of changed contracts: its keys in screen.py, and what it says in wording.py."""
