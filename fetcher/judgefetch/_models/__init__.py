"""Talking to a model: one description of each API, and one loop over them."""
