"""What is said of each team as a whole: at every frame, and over the last five minutes."""
