from greenlet_sched import TaskScheduler, now, sleep


def run(*works, **options):
    """Run generators to their end, and return the scheduler."""
    scheduler = TaskScheduler(trace=True, **options)
    for work in works:
        scheduler.new_task(work)
    scheduler.run()
    return scheduler


def result(work, **options):
    scheduler = TaskScheduler(**options)
    task = scheduler.new_task(work)
    scheduler.run()
    return task.result


def nap(seconds, value=None):
    yield sleep(seconds)
    return value


def fail(seconds, message="broken"):
    yield sleep(seconds)
    raise ValueError(message)


def tidy(log, name="tidy", cleanup=0):
    """Sleep for an hour, and log the time at which cleaning up ends."""
    try:
        yield sleep(3600)
    finally:
        yield sleep(cleanup)
        log.append((name, now()))
