"""What in a stretch of the ledger should page someone. docs/alerts.md gives the rules."""
