"""Simulates realistic matches from a seed, with their ground truth.

Positions and velocities are complex numbers, x + yj, in metres and metres per second.
"""
