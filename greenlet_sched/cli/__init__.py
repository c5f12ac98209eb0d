"""The commands of `python -m greenlet_sched`: the classroom command, and `watch`."""
