"""The parts of compare.py: build, run a program, race contestants, and report."""
