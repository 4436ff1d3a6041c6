"""What in a stretch of the ledger should page someone. docs/monitoring.md gives the rules."""
