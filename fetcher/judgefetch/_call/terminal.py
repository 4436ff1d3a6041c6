"""An approval callback that asks the person at the terminal."""

import os
import select
import threading

_one_prompt_at_a_time = threading.Lock()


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
