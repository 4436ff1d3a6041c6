"""The egress logger, `proxy --observe`. It forwards and records, and enforces no allowlist."""
