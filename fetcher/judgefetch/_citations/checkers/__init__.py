"""The fifth stage: a checker reads claims beside their passages, and assesses each."""
