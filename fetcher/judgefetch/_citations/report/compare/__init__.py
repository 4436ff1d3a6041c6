"""Whether two runs differ by more than noise and, if they do, whose doing it is."""
