"""Inside a sandbox, each record also goes to the supervisor, which adds it to the ledger outside.

The ledger inside is scratch, so the one outside is the only copy that lasts.
"""

import json
import os
import socket
from base64 import b64encode
from collections.abc import Mapping

from judgefetch._ledger.backend import LedgerError

RECORDER_VARIABLE = "JUDGEFETCH_RECORDER_PORT"
ACCEPTED = b"ok"
_WAIT_S = 120


def forward(row: Mapping[str, object], evidence: Mapping[str, bytes | str]) -> None:
    """Return once the record is committed outside. Outside a sandbox, it does nothing."""
    port = os.environ.get(RECORDER_VARIABLE)
    if not port:
        return
    texts = {}
    binary = {}
    for role, content in evidence.items():
        if isinstance(content, str):
            texts[role] = content
        else:
            binary[role] = b64encode(content).decode()
    message = {**row, "texts": texts, "binary": binary}
    try:
        with socket.socket() as recorder:
            recorder.settimeout(_WAIT_S)
            recorder.connect(("127.0.0.1", int(port)))
            recorder.sendall(json.dumps(message).encode())
            recorder.shutdown(socket.SHUT_WR)
            reply = recorder.recv(1024)
    except (OSError, ValueError, OverflowError) as error:
        raise LedgerError(f"the sandbox took no record: {error}") from None
    if reply != ACCEPTED:
        raise LedgerError(f"the sandbox took no record: {reply.decode(errors='replace')}")
