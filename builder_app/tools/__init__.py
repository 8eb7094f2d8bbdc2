"""What steps can call besides models: the web, Python, and MCP servers."""
