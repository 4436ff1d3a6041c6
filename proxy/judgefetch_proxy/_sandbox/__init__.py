"""A command whose only way out is the proxy."""
