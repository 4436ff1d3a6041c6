"""Check the citations of a file of answers with a model, and check the model.

It does what `verify` does, then asks the model about each claim whose page was read. A claim is
supported only if the model fetched the page and its evidence is in the text that it was given.
The key comes from ANTHROPIC_API_KEY or OPENAI_API_KEY.
"""

import argparse

from judgefetch import InputError
from judgefetch._base.output import Exit
from judgefetch._citations.findings import Status
from judgefetch._citations.journal import Journal
from judgefetch._citations.judge import SPARE_TURNS, Judge
from judgefetch._citations.turns import Turns
from judgefetch._cli.citation_run import FAULTS, add_run, check
from judgefetch._cli.options import positive
from judgefetch._models.client import PROVIDERS, Model
from judgefetch_allowlist.corpus.files import read_text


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
    add("--max-tokens", type=positive, default=4096, metavar="N", help="of a reply (default: 4096)")
    add("--replay-model", action="store_true", help="with --replay: its model's turns as well")
    add_run(parser, (Status.UNSUPPORTED, Status.UNDECIDED, *FAULTS))


def run(args: argparse.Namespace) -> Exit:
    if args.replay_model and not args.replay:
        raise InputError("--replay-model needs a cassette; add --replay DIR")
    provider = args.provider or ("anthropic" if args.model.startswith("claude") else "openai")
    model = Model(provider, args.model, args.max_tokens)
    rubric = read_text(args.rubric) if args.rubric else ""
    if not args.replay_model:
        model.connect(args.base_url)

    def make_judge(journal: Journal) -> Judge:
        turns = Turns(model, journal, replayed=args.replay_model)
        return Judge(turns, args.mode, rubric, args.max_turns)

    deciding = ("model", "base_url", "mode", "max_turns", "max_tokens", "replay_model")
    settings = provider, rubric, [getattr(args, name) for name in deciding]
    return check(args, "judge", settings, make_judge)
