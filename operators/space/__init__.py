"""Dominant regions, and the areas, pressure and passing lanes that derive from player motion."""
