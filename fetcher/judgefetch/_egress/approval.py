"""Asking a person before a request leaves."""

import os
import select
import threading
from collections.abc import Callable

from judgefetch_allowlist.reasons import Reason, ToolRefused

type Approve = Callable[[str], bool | str | None]
"""Given the exact URL to be sent: True allows, a string is an edited URL, all else denies."""

_one_prompt_at_a_time = threading.Lock()


def ask(approve: Approve, url: str) -> str | None:
    """None for a plain yes, or the edited URL. Whatever is not clearly one of those is a no."""
    try:
        answer = approve(url)
    except Exception as error:
        hint = f"the approve callback raised {type(error).__name__}"
        raise ToolRefused(Reason.NOT_APPROVED, hint) from error
    if answer is True or (isinstance(answer, str) and answer.strip() == url):
        return None
    if isinstance(answer, str) and answer.strip():
        return answer.strip()
    raise ToolRefused(Reason.NOT_APPROVED, "the approver did not say yes")


def ask_in_terminal(url: str, *, timeout_s: float = 60.0) -> bool | str:
    """An `approve` callback that prompts on the terminal. No terminal or no answer means no."""
    import termios

    with _one_prompt_at_a_time:
        try:
            # Not stdin and stdout, which may be carrying data or MCP.
            terminal = os.open("/dev/tty", os.O_RDWR)
        except OSError:
            return False

        def prompt(question: str) -> str:
            os.write(terminal, question.encode())
            if not select.select([terminal], [], [], timeout_s)[0]:
                os.write(terminal, b"no answer\n")
                return ""
            return os.read(terminal, 65_536).decode(errors="replace").strip()

        try:
            # A late yes to the last question must not answer this one.
            termios.tcflush(terminal, termios.TCIFLUSH)
            answer = prompt(f"Fetch {url!a}? [y]es, [e]dit, [N]o: ").lower()
            if answer in ("e", "edit"):
                return prompt("URL to fetch instead: ") or False
            return answer in ("y", "yes")
        finally:
            os.close(terminal)
