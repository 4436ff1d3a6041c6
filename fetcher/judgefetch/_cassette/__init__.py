"""Cassettes: recorded calls as files, for replay. docs/ledger.md describes the format."""
