import pytest

URL = "https://ref.example/page"


@pytest.fixture
def fetch(judgefetch_lab):
    """Serves a body over TLS and fetches it, as a judge would."""

    def fetch(body, content_type="text/html; charset=utf-8", find=None, **settings):
        judgefetch_lab.page(URL, body, content_type=content_type)
        fetcher = judgefetch_lab.fetcher(**{"timeout_s": 60} | settings)
        with fetcher.grading_call(answer=URL) as call:
            return call.fetch(URL, find=find)

    return fetch
