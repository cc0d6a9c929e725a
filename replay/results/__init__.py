"""Collects a match's results into tables."""
