"""The gateway, which serves the workers' results to browsers, playout tools and programs."""
