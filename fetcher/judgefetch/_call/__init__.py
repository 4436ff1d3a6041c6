"""The `Fetcher`, the grading call, the tool that a model is given, and the fence."""
