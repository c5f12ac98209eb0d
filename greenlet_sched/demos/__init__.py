"""Programs for the classroom command, one to a file, so that each fits on a projector.

Each module has a `program(scheduler)`, and its docstring's first line is its entry in `--list`.
"""

from . import blocking, countdown, philosophers, pool, producer, race, race_fixed, sleepers

DEMOS = {
    "countdown": countdown,
    "sleepers": sleepers,
    "blocking": blocking,
    "producer": producer,
    "pool": pool,
    "race": race,
    "race-fixed": race_fixed,
    "philosophers": philosophers,
}
