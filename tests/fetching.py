"""Short ways to make one fetch."""

import gzip

PAGE = "https://ref.example/a"


def fetch(fetcher, url=PAGE, **call):
    with fetcher.grading_call(answer="", citations=[url], **call) as grading:
        return grading.fetch(url)


def reason(fetcher, url=PAGE, **call):
    with fetcher.grading_call(answer="", citations=[url], **call) as grading:
        return grading.run_tool({"url": url}).reason


def head(*headers, status="200 OK"):
    return "\r\n".join(
        [f"HTTP/1.1 {status}", "Content-Type: text/plain", *headers, "", ""]
    ).encode()


def zipped(body, times=1):
    for _ in range(times):
        body = gzip.compress(body)
    return body
