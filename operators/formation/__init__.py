"""Roles and formations (Bialkowski et al. 2016)."""
