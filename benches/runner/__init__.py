"""The parts of compare.py, some shared with validate.py: build, run, race, and report."""
