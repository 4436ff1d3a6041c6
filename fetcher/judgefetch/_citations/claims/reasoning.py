"""The reasoning that a model may put before its answer."""

import re

_TAG = "think|thinking|thought|reasoning"
_BLOCKS = re.compile(
    rf"""(?:\s*+(?:
        <({_TAG})>.*?</\1>
        | \[THINK\].*?\[/THINK\]  # Magistral's
        | ◁think▷.*?◁/think▷  # Kimi's
        # gpt-oss's, with its special tokens and without them
        | (?:<\|start\|>assistant)?<\|channel\|>analysis.*?<\|channel\|>final<\|message\|>
        | (?-i:analysis.*?assistantfinal)
    ))++""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_ANY_TAG = re.compile(rf"[<\[◁](?P<closes>/)?(?:{_TAG})[>\]▷]", re.IGNORECASE)
_FENCE = re.compile(r"^ *+(?:```|~~~)", re.MULTILINE)


def end_of_reasoning(text: str) -> int:
    """Return where the answer itself begins."""
    if blocks := _BLOCKS.match(text):
        return blocks.end()
    # Some chat templates put the opening tag in the prompt, so the reply has only the closing one.
    tag = _ANY_TAG.search(text)
    if tag and tag["closes"] and _divides(text[: tag.start()], text[tag.end() :]):
        return tag.end()
    return 0


def _divides(before: str, after: str) -> bool:
    """Return whether a tag ends the reasoning, and is not one that the answer shows or names."""
    line = before.rpartition("\n")[2].rstrip()
    is_in_code = len(_FENCE.findall(before)) % 2 or line.count("`") % 2
    ends_a_sentence = not line or line.endswith(tuple(".!?。！？"))
    return ends_a_sentence and not is_in_code and bool(after.strip())
