"""The fourth stage: the quotes and passages that a claim has in its sources. It is pure."""
