"""The theme, pitch drawings and HTML page that all reports share."""
