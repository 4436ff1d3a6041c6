"""Check the citations of a file of answers with a model, and check the model.

It does what `verify` does, then shows the model each claim whose source was read, with the passages
that bear on it. A claim is supported only if the model's evidence is in the text that it was given,
and a second opinion that takes no orders agrees: the local checker's, or else one by wording.
The key comes from ANTHROPIC_API_KEY or OPENAI_API_KEY.
"""

import argparse
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout

from judgefetch import InputError
from judgefetch._base.output import Exit, say_json, warn
from judgefetch._citations.checkers.choice import choose_checker
from judgefetch._citations.checkers.llm.conversation import SPARE_TURNS
from judgefetch._citations.checkers.llm.judge import MAX_TOKENS, Judge, make_judge
from judgefetch._citations.checkers.llm.second_opinion import SecondOpinion
from judgefetch._citations.checkers.llm.spending import Spending
from judgefetch._citations.reasons import OVER_TOKEN_BUDGET
from judgefetch._citations.run.faults import JUDGE_FAULTS
from judgefetch._cli.citation_run import add_run, check
from judgefetch._cli.options import positive
from judgefetch._models.client import PROVIDERS
from judgefetch_allowlist.corpus.files import read_text

# A run resumes only under the same values of these. It may go on under a new limit on tokens.
_DECIDING = (
    "model",
    "provider",
    "base_url",
    "mode",
    "max_turns",
    "max_tokens",
    "replay_model",
    "dry_run",
)
_OUTPUTS = ("output", "junit", "html", "summary")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", required=True, metavar="NAME")
    add("--provider", choices=PROVIDERS, help="default: anthropic for claude..., or else openai")
    add("--base-url", metavar="URL", help="another server, such as http://localhost:8000/v1")
    help = "retry a faulty verdict (enforce, the default), only record it (observe), or neither"
    add("--mode", choices=("off", "observe", "enforce"), default="enforce", help=help)
    add("--rubric", metavar="FILE", help="your own guidance, added to the system prompt")
    help = f"requests for one claim (default: its fetches and {SPARE_TURNS} more)"
    add("--max-turns", type=positive, metavar="N", help=help)
    help = "of a reply (default: %(default)s)"
    add("--max-tokens", type=positive, default=MAX_TOKENS, metavar="N", help=help)
    help = "of the run, in and out; a run that reaches it is unfinished, and can be resumed"
    add("--max-total-tokens", type=positive, metavar="N", help=help)
    help = "keep the ledger's verdict where the model, rubric, claim and passages are the same"
    add("--reuse", action="store_true", help=help)
    add("--dry-run", action="store_true", help="read the pages, and only estimate the tokens")
    add("--replay-model", action="store_true", help="with --replay: its model's turns as well")
    add_run(parser, JUDGE_FAULTS)


def run(args: argparse.Namespace) -> Exit:
    if args.replay_model and not args.replay:
        raise InputError("--replay-model needs a cassette; add --replay DIR")
    if args.reuse and args.passes > 1:
        raise InputError("--passes measures how verdicts vary; leave it or --reuse out")
    settings = {name: getattr(args, name) for name in _DECIDING}
    settings["rubric"] = read_text(args.rubric) if args.rubric else ""
    judge = make_judge(**settings, max_total_tokens=args.max_total_tokens, reuse=args.reuse)

    def with_second_opinion() -> Judge:
        if args.dry_run:
            return judge
        return judge.checked_by(SecondOpinion(choose_checker(args.checker)))

    def check_with(options: argparse.Namespace) -> Exit:
        return check(options, "judge", with_second_opinion, settings, judge.store.resume_from)

    spending = judge.spending
    if args.dry_run:
        return _dry_run(args, spending, check_with)
    status = check_with(args)
    for line in _totals(spending, "Recorded tokens" if args.replay_model else "Tokens"):
        print(line, file=sys.stderr if args.json else sys.stdout)
    return Exit.FAILED if spending.unchecked[OVER_TOKEN_BUDGET] else status


def _dry_run(
    args: argparse.Namespace, spending: Spending, read: Callable[[argparse.Namespace], Exit]
) -> Exit:
    """Estimate the tokens. It gives no results, since an unjudged answer would seem to pass."""
    if any(getattr(args, name, None) for name in _OUTPUTS):
        warn("a dry run writes no results")
    # An estimate is of the whole run, so an interrupted one is not resumed.
    changes = dict.fromkeys(_OUTPUTS) | {"json": False, "restart": True}
    with redirect_stdout(io.StringIO()):
        status = read(argparse.Namespace(**vars(args) | changes))
    tokens = spending.tokens
    requests = spending.requests
    if args.json:
        counts = {"input_tokens": tokens.input, "output_tokens": tokens.output}
        say_json({"dry_run": True, "requests": requests, **counts, "reused": spending.reused})
    else:
        print(_line("Estimated tokens", spending))
        if args.reuse:
            print(f"Verdicts that would be reused: {spending.reused:,}.")
        print("Reasoning, retries and further reading add to it. Nothing was sent to a model.")
    if status == Exit.FAILED:
        warn("the estimate leaves out claims that could not be read; `judgefetch verify` says why")
    return Exit.DONE if status == Exit.FOUND else status


def _line(label: str, spending: Spending) -> str:
    tokens = spending.tokens
    return f"{label}: {tokens.input:,} in, {tokens.output:,} out. Requests: {spending.requests:,}."


def _totals(spending: Spending, label: str) -> Iterator[str]:
    yield _line(label, spending)
    if spending.estimated:
        yield f"Requests whose tokens are estimated, as none were reported: {spending.estimated:,}."
    if spending.reused:
        yield f"Verdicts reused from the ledger: {spending.reused:,}."
    if spending.unchecked:
        counts = ", ".join(f"{n:,} {reason}" for reason, n in spending.unchecked.most_common())
        yield f"Claims that the model did not judge: {counts}."
