# promptfoo eval -c make-promptfoo.yaml -o promptfoo.json -o promptfoo.jsonl -o promptfoo.csv --no-cache
prompts: ["{{reply}}"]
providers: [echo]
defaultTest:
  vars:
    query: How do I cross the river?
    context: |
      [1] The bridge opened to traffic in May.
      [2] The ferry service ended in June.
tests:
  - vars:
      reply: The city says “the bridge opened to traffic in May” [1]. The port says “the ferry service ended in June” [2].
  - vars:
      reply: The port says “the ferry service ended in June” [1]. The city says “the bridge opened to traffic in May” [2].
