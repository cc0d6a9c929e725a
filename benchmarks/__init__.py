"""Benchmarks of Touchline and of comparable libraries. Run `python -m benchmarks`."""
