"""How many tokens `judge` sends for a claim with one citation.

    pip install 'tokenizers<1'
    python benchmarks/judge_tokens.py DATA_FOLDER

The folder holds wice/dev.jsonl (WiCE, Kamoi et al.). The lab serves each claim's page under a name
of its own. The model is a script on loopback: it fetches the page only if it was not shown any of
it, and then gives a verdict. Only the tokenizer is downloaded.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from tokenizers import Tokenizer

from judgefetch._citations.checkers.llm.spending import estimate
from judgefetch._citations.evidence.figures import missing_figures
from judgefetch_fixtures import Lab

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from model_server import Call, ModelServer

FOR_EACH_MESSAGE = 4  # tokens for its role and separators


def url_in(conversation):
    return re.search(r"<citations [^>]*>\n(\S+)", conversation.prompt)[1]


def frugal_judge(conversation):
    if conversation.results or "<fetched " in conversation.prompt:
        return json.dumps({"verdict": "unsupported"})
    return Call({"url": url_in(conversation)})


def conversations(rows):
    with Lab() as lab, ModelServer(frugal_judge) as model, tempfile.TemporaryDirectory() as folder:
        with Path(folder, "answers.jsonl").open("w") as answers:
            for number, row in enumerate(rows):
                url, about = f"https://pages.example/news/2019/05/article-{number}", row["meta"]
                lab.page(url, "\n".join(row["evidence"]), content_type="text/plain; charset=utf-8")
                answer = f"{about['claim_context']}\n\n{row['claim'].rstrip('.')} ({url})."
                question = f"What can you tell me about {about['claim_title']}?"
                print(json.dumps({"question": question, "answer": answer}), file=answers)
        lab.write_config(folder, timeout_s=60.0)
        command = [sys.executable, "-B", "-m", "judgefetch", "judge", "answers.jsonl"]
        command += ["--model", "judge", "--checker", "none"]
        done = subprocess.run(command, cwd=folder, env=os.environ | model.env, capture_output=True)
        if done.returncode not in (0, 1):
            sys.exit(done.stderr.decode())
    return model.conversations


def tokens_in(body, tokenizer):
    """The messages and the tool's schema. A provider's own preamble is not known, or counted."""
    texts = [m.get("content") or json.dumps(m["tool_calls"]) for m in body["messages"]]
    counts = [len(tokenizer.encode(text).ids) for text in [*texts, json.dumps(body["tools"])]]
    return sum(counts) + FOR_EACH_MESSAGE * len(texts)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tokenizer", default="openai-community/gpt2")
    args = parser.parse_args()
    rows = [json.loads(line) for line in (args.data / "wice/dev.jsonl").read_text().splitlines()]
    tokenizer = Tokenizer.from_pretrained(args.tokenizer)
    asked = conversations(rows)
    by_claim = defaultdict(int)
    for conversation in asked:
        by_claim[url_in(conversation)] += tokens_in(conversation.body, tokenizer)
    totals = sorted(by_claim.values())
    print(f"{len(totals)} of {len(rows)} claims reached the model, in {len(asked)} requests.")
    print(
        f"Input tokens for a claim: mean {statistics.mean(totals):,.0f}, median "
        f"{statistics.median(totals):,.0f}, most {totals[-1]:,}. "
        f"At most 1,500: {sum(total <= 1500 for total in totals)}."
    )
    guessed = sum(estimate(conversation.body).input for conversation in asked)
    print(f"The estimate is {guessed / sum(totals):.2f} times the count.")
    lacking = Counter(
        r["label"] for r in rows if missing_figures(r["claim"], "\n".join(r["evidence"]))
    )
    for label, count in Counter(row["label"] for row in rows).items():
        print(f"Labelled {label}: {lacking[label]} of {count} have a figure that the page lacks.")


if __name__ == "__main__":
    main()
