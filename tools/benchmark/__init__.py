"""Checks and times the five shipped ops beside their peers. Run it as `python3 -m benchmark`."""
