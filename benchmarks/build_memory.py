"""Time and peak memory of `allowlist build --exact`, where every row has a URL of its own.

Usage: python benchmarks/build_memory.py
"""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

COMMAND = str(Path(sys.executable).with_name("judgefetch"))


def write_corpus(path, rows):
    urls = (f"https://h{n % 5003}.example/articles/{n}/a-usual-slug" for n in range(rows))
    lines = (json.dumps({"url": url, "text": "word " * 20}) for url in urls)
    with path.open("w") as file:
        if path.suffix == ".json":
            file.write(f"[{next(lines)}")
            file.writelines(f",\n{line}" for line in lines)
            file.write("]")
        else:
            file.writelines(f"{line}\n" for line in lines)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for name in ("corpus.jsonl", "corpus.json"):
            for rows in (100_000, 1_000_000):
                corpus = Path(folder, name)
                write_corpus(corpus, rows)
                arguments = [COMMAND, "allowlist", "build", corpus, "--exact", "-o", os.devnull]
                _, status, used = os.wait4(os.posix_spawn(COMMAND, arguments, os.environ), 0)
                assert status == 0
                seconds = used.ru_utime + used.ru_stime
                print(f"{name}, {rows:,} rows: {seconds:.1f} s, {used.ru_maxrss / 1024:.0f} MB")
