"""The formation of a whole half.

The method is that of sections 4 and 5 of A. Bialkowski et al., "Discovering Team Structures in
Soccer from Spatiotemporal Data".
"""
