"""The citation check: reading answers, matching quotes, and asking a model."""
