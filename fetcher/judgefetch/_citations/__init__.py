"""The citation check, in stages that each return values of `model.py`.

A row goes through `input`, `claims`, `sources`, `evidence` and `checkers`. Then `decide` gives each
source its status and each claim its verdict. `run` drives the stages, and `report` shows results.
"""
