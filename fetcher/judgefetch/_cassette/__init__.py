"""Recorded calls, served again with no network. docs/replay.md describes the format."""
