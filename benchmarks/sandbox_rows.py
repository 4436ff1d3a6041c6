"""The time that `judgefetch sandbox --answers` takes for a row, beside one sandbox for each row.

Usage: python benchmarks/sandbox_rows.py [ROWS]

The judge is curl, which reads the row's one citation from the lab. Rows run one at a time.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from judgefetch_fixtures import Lab

PAGE = "https://ref.example/mercury"
JUDGE = ["sh", "-c", f'curl -sSf -x "${{https_proxy:?}}" {PAGE}']


def timed(folder, *options):
    """Run the sandbox, and return the seconds that passed."""
    command = [sys.executable, "-Pm", "judgefetch", "sandbox", *options, "--", *JUDGE]
    start = time.monotonic()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.monotonic() - start


def main(count):
    answer = f"Mercury orbits the Sun in 88 days ({PAGE})."
    with Lab() as lab, tempfile.TemporaryDirectory() as folder:
        lab.page(PAGE, "<p>Mercury orbits the Sun in 88 days.</p>")
        lab.write_config(folder)
        Path(folder, "answer.md").write_text(answer)
        rows = [json.dumps({"id": number, "answer": answer}) for number in range(count)]
        Path(folder, "rows.jsonl").write_text("\n".join(rows))
        alone = timed(folder, "--answer", "answer.md")
        seconds = timed(folder, "--answers", "rows.jsonl", "--jobs", "1")
        assert len(lab.requests) == count + 1
    print(f"--answer: {alone:.2f} s")
    print(
        f"--answers, {count} rows: {seconds / count:.3f} s a row with the start-up shared out, "
        f"which is {seconds / count / alone:.3f} of --answer"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
