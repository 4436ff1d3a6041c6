"""The results page: one HTML file that loads nothing."""
