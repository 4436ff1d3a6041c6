"""The only place where a source gets a status, a claim a verdict and an answer an outcome.

It is pure. `statuses` has the rules for a source, `verdicts` those for a claim, and `answers` puts
them together. Three principles run through them:

- What was not read is neither supported nor unsupported.
- `supported` needs a checker's word, about sources that code found readable and truly quoted.
- A claim is accused only if every source that could have supported it is known not to.
"""
