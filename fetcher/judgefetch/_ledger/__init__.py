"""The record of every decision: one SQLite file. docs/ledger.md describes its format."""
