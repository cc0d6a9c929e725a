"""The features of a pass. All coordinates are rotated so that the passer's team attacks +x."""
