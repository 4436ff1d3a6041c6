"""The messages between the fetcher and a worker: a fixed header, then bytes.

No reply is pickled. A worker runs a C parser on hostile input, so its reply is only ever data.
"""

import struct

from judgefetch._text.page import Flag
from judgefetch_allowlist.reasons import Reason

REQUEST = struct.Struct("!ddHQQ")
"""Seconds on the clock and of CPU (0 for no limit), and the sizes of the task, type and body."""

REPLY = struct.Struct("!BHQQ")
"""An index into OUTCOMES, a bit for each of FLAGS, and the sizes of the text and a paper's record.

A refusal has its hint in place of the text.
"""

OUTCOMES = (None, Reason.NON_TEXT, Reason.BODY_TOO_LARGE, Reason.INTERNAL_ERROR)
FLAGS = tuple(flag.value for flag in Flag)

EXTRACT = "judgefetch._text.extract:extract"
"""A task names a function from a body and its type to a `PageText`. This is the usual one."""

EXIT_OUT_OF_MEMORY = 3
