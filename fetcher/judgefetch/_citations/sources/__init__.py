"""The third stage: each `SourceRef` becomes a `Source`. No other stage fetches a page first."""
