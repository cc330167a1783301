"""Races against other crawlers on real nginx. Run `python -m benchmarks [ROW...]` from the project's root."""
