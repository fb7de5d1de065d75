"""A terminal inspector for live MCP sessions. docs/architecture.md maps the packages."""

__version__ = "0.1.0"
