"""Flow diagrams of state sequences.

The methods are those of chapter 4 of M. Horton, Algorithms for the Analysis of Spatio-Temporal Data
from Team Sports, 2018. Section and lemma numbers refer to it.
"""
