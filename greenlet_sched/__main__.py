"""`python -m greenlet_sched`"""

import signal
import sys

from .cli import main

if hasattr(signal, "SIGPIPE"):  # End quietly when piped into `head`.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
sys.exit(main())
