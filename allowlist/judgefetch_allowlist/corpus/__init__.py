"""Reading the files that people save, and building an allowlist from a corpus."""
