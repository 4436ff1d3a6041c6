"""Where a grading call's pages come from: the web, a download that a run shares, or a cassette."""
