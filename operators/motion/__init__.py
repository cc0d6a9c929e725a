"""Velocity estimation from the last second of positions."""
