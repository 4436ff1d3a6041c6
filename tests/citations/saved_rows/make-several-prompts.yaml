# promptfoo eval -c make-several-prompts.yaml -o several-prompts.csv --no-cache
prompts: ["{{reply}}", "- Well.\n{{reply}} https://x.example/", "{{nope | bad}}"]
providers: [echo]
tests:
  - description: first
    vars: {answer: gold, reply: "-1 It rose [1].", context: ["It rose, a lot.", "It fell."]}
    options: {disableVarExpansion: true}
    assert: [{type: contains, value: zzz, metric: m}]
