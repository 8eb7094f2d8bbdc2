"""The Tools tab of Settings: secrets, MCP servers, search, and what workflows may reach."""
