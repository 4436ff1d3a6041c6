"""The second stage: an `Answer` becomes `Claim`s, each with what it cites. It is pure."""
