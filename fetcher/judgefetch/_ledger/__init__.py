"""The record of every decision, in SQLite or PostgreSQL. docs/ledger.md describes its format."""
