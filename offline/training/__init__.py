"""Trains, evaluates and publishes pass models.

"Horton (2018)" in this package is M. Horton, "Algorithms for the Analysis of Spatio-Temporal Data
from Team Sports".
"""
