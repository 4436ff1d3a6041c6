"""The MCP server. All that a budget depends on is in the ledger, and none of it in the process."""
