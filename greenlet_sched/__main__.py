"""`python -m greenlet_sched`"""

import sys

from .cli import main

sys.exit(main())
