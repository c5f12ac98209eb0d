"""Solutions to lesson 5, Queues and worker pools."""


def add_links(page, queue, seen):
    for link in page.links:
        if link not in seen:
            seen.add(link)
            queue.put_nowait(link)


def loyal_worker(site, queue, seen):
    while True:
        url = yield queue.get()
        page = yield site.fetch(url)
        add_links(page, queue, seen)
        queue.task_done()


def sturdy_worker(site, queue, seen):
    while True:
        url = yield queue.get()
        try:
            page = yield site.fetch(url)
            add_links(page, queue, seen)
        except ConnectionError as error:
            print(error)
        finally:
            queue.task_done()


def finish(queue, workers, seconds):
    try:
        yield queue.join(timeout=seconds)
        return True
    except TimeoutError:
        return False
    finally:
        for task in workers:
            task.cancel()
