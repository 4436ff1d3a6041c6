"""`python -m judgefetch`."""

import sys

from judgefetch._cli import main

sys.exit(main())
