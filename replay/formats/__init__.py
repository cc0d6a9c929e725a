"""Readers for each file format. They return what a file states, and `cleaning` validates it."""
