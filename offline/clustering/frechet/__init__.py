"""Fréchet distances between curves."""
