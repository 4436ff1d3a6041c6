"""Results for people and for CI: the summary, the gates, the page and `compare`."""
