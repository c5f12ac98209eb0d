"""`python -m greenlet_sched`"""

import signal
import sys

if sys.argv[1:2] == ["watch"]:
    from .cli import watch

    sys.exit(watch.main(sys.argv[2:]))
else:
    from .cli import classroom

    if hasattr(signal, "SIGPIPE"):  # End quietly when piped into `head`.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.exit(classroom.main())
