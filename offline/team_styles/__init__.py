"""Teams' playing styles over many matches.

The method is that of sections 5.3 and 6 of A. Bialkowski et al., "Discovering Team Structures in
Soccer from Spatiotemporal Data".
"""
