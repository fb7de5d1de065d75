"""`mcpinspect demo`: a real SDK server with the usual faults, and a scripted agent that calls it through the gate."""
