"""The first stage: a row of a file becomes an `Answer`."""
