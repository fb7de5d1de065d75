"""The configuration files of MCP clients: finding the servers in them, and routing those through the proxy."""
