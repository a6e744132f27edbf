"""The MCP server: the public functions as tools for an agent."""
