"""A person's yes, no or edit."""

import os
import pty
import subprocess
import sys
import time

import pytest

from fetching import PAGE, fetch, reason

OTHER = "https://ref.example/b"


def broken(url):
    raise RuntimeError


def test_the_approver_sees_exactly_what_would_be_sent(lab):
    lab.page(PAGE, status=302, headers={"Location": "/b"})
    seen = []
    fetcher = lab.fetcher(approve=lambda url: seen.append(url) or url == PAGE, max_redirects=1)
    assert reason(fetcher, "https://evil.test/") == "host_not_allowed"
    assert reason(fetcher, "http://Ref.Example/a?d=1#x") == "not_approved"
    assert seen == [PAGE, OTHER]
    assert len(lab.requests) == 1


@pytest.mark.parametrize(
    "approve", [*(lambda _, a=a: a for a in (False, None, "", 1, [1])), broken]
)
def test_only_a_plain_yes_approves(lab, approve):
    assert reason(lab.fetcher(["ref.example"], approve=approve)) == "not_approved"
    assert lab.lookups == []


@pytest.mark.parametrize(
    ("edited", "wanted"),
    [(OTHER, None), (f"{PAGE}/uncited", "url_not_cited"), ("http://10.0.0.5/", "private_address")],
)
def test_an_edited_url_passes_every_step_again(lab, edited, wanted):
    lab.page("https://ref.example/*", "words")
    with lab.fetcher(approve=lambda _: edited).grading_call(answer=f"{PAGE} {OTHER}") as call:
        assert call.run_tool({"url": PAGE}).reason == wanted
    assert [request.target for request in lab.requests] == ([] if wanted else ["/b"])


def test_the_url_handed_back_is_a_yes(lab):
    lab.page(PAGE, "words")
    assert reason(lab.fetcher(approve=lambda url: f"{url}\n"), f"{PAGE}?id=7") is None


def test_a_persons_time_is_not_in_the_deadline(lab, monkeypatch):
    def after_an_hour(url):
        clock = time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: clock() + 3600)
        return True

    lab.page(PAGE, "words", content_type="text/plain")
    assert fetch(lab.fetcher(approve=after_an_hour)).untrusted_text == "words"


def test_a_coroutine_is_not_taken_for_a_yes(lab):
    async def approve(url):
        return False

    with pytest.raises(TypeError, match="plain function"):
        lab.fetcher(approve=approve)


ASK = f"""
import os, sys, judgefetch
if sys.argv[1:]:
    os.open(sys.argv[1], os.O_RDWR)  # The first terminal that a session opens becomes its own.
print(judgefetch.ask_in_terminal({PAGE!r}, timeout_s=2))
"""


@pytest.mark.parametrize(
    ("typed", "wanted"), [(["Y"], True), ([""], False), (["e", OTHER], OTHER), ([], False)]
)
def test_the_terminal_prompt(typed, wanted):
    keyboard, terminal = pty.openpty()
    command = [sys.executable, "-c", ASK, os.ttyname(terminal)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as child:
        assert PAGE.encode() in os.read(keyboard, 999)
        os.write(keyboard, "".join(f"{line}\n" for line in typed).encode())
        assert child.stdout.read().strip() == str(wanted)
    os.close(keyboard)
    os.close(terminal)


def test_no_terminal_means_no():
    command = [sys.executable, "-c", ASK]
    assert subprocess.check_output(command, input=b"y\n", start_new_session=True) == b"False\n"
