"""Reads and writes users' files within stated limits."""
