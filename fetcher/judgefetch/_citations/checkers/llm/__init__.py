"""A language model as the checker, and the checks on what it says."""
