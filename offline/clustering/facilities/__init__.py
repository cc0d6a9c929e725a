"""Facility location with outliers (Horton 2018, chapter 5). Matrices are [client, facility]."""
