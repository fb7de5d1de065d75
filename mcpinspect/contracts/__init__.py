"""Tool contracts: their canonical hash, the lockfile that pins them, and changes explained in plain words."""
