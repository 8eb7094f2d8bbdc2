"""The client for MCP servers, which the operator sets up and workflows call by name."""
