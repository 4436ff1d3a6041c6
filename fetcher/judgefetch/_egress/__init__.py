"""Everything that decides whether a request leaves, and the only code that sends one.

Start with `pipeline.py`. docs/architecture.md gives the other files in reading order.
"""
