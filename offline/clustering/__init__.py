"""Clustering of curves.

The methods are those of chapters 5 and 6 of M. Horton, Algorithms for the Analysis of
Spatio-Temporal Data from Team Sports, 2018. Section, figure and equation numbers refer to it.
"""
