"""The loopback TLS origin. Replies differ but for /same, so storing once by hash saves nothing."""

import asyncio
import itertools
import random
import ssl
import sys
from pathlib import Path


def prose(size, seed=0):
    """Seeded pseudo-English, with the letter and word frequencies that a text search meets."""
    rng = random.Random(seed)
    letters = "eeeeeeettttaaaaooooiiiinnnnsssrrrhhhddllcumwfgypbvk"
    words = ["the", "of", "and", "to", "in", "that", "is", "for", "you", "not", "all", "this"]
    words += ["".join(rng.choices(letters, k=rng.randint(2, 10))) for _ in range(5000)]
    chosen = rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=size // 2)
    sentences = (" ".join(chosen[i : i + 14]).capitalize() for i in range(0, len(chosen), 14))
    return ". ".join(sentences)[:size]


def made_up_page(size):
    text = prose(size // 4)
    rows = "".join(
        f'<div class="row col-{i}"><p>{text[i : i + 100]} <a href="/more/{i}" class="link">'
        f"{text[i + 100 : i + 120]}</a></p><ul><li><span>{i}</span></li></ul></div>"
        for i in range(0, len(text), 120)
    )
    script = "function f(a){return a+1};" * (size // 60)
    return f"<title>A page</title><script>{script}</script><body>{rows}".encode()


def html_pages(folder):
    saved = sorted(Path(folder).glob("*.html")) if folder else []
    return [path.read_bytes() for path in saved] or [made_up_page(100_000)] * 40


async def serve(certificate, folder):
    plain, html = "text/plain; charset=utf-8", "text/html"
    bodies = {f"/html/{n}": (html, page) for n, page in enumerate(html_pages(folder))}
    bodies |= {f"/sized/{size}": (html, made_up_page(size)) for size in (100_000, 1_000_000)}
    bodies |= {"/plain": (plain, prose(50_000).encode()), "/slow": (plain, prose(5_000).encode())}
    bodies["/nested"] = (html, b"<div>" * 400_000)
    bodies["/same"] = bodies["/plain"]
    numbers = itertools.count()

    async def answer(reader, writer):
        try:
            while True:
                path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
                if path == "/slow":
                    await asyncio.sleep(0.1)
                if path.startswith("/away/"):
                    await asyncio.sleep(0.02)
                kind, body = bodies[path.removeprefix("/away")]
                if path != "/same":
                    body += b" %d" % next(numbers)
                head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}"
                writer.write(head.encode() + b"\r\n\r\n" + body)
        except (OSError, asyncio.IncompleteReadError):
            writer.close()

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    server = await asyncio.start_server(answer, "127.0.0.1", 0, ssl=context, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)  # It ends with its parent.


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
