import socket

import pytest

from greenlet_sched import (
    Mistake,
    Queue,
    RealClock,
    SimulatedSite,
    TaskGroup,
    fetch,
    gather,
    timeout,
)
from greenlet_sched.sockets import accept, connect, recv, sendall
from tornado_crawl.demo import practice_site

from .helpers import result


def crawl(get, start, workers):
    queue, pages, seen, group = Queue(), {}, {start}, TaskGroup()

    def worker():
        while True:
            page = yield get((yield queue.get()))
            pages[page.url] = page
            for link in page.links:
                if link.startswith(start) and link not in seen:
                    seen.add(link)
                    queue.put_nowait(link)
            queue.task_done()

    queue.put_nowait(start)
    for _ in range(workers):
        group.spawn(worker())
    yield queue.join(timeout=60)
    group.cancel()
    return pages


def test_the_scheduler_alone_crawls_the_practice_site():
    with practice_site(latency=0.01) as url:
        pages = result(crawl(fetch, url, 50), clock=RealClock())
    assert len([page for page in pages if "/article/" in page]) >= 300
    assert pages[url].title == "The Slow River Almanac"
    assert pages[url + "old-about"][1::2] == (301, [url + "about"])
    assert 404 in {page.status for page in pages.values()}


def test_the_same_crawler_runs_on_the_simulated_site():
    site = SimulatedSite(40)
    assert set(result(crawl(site.fetch, "/", 5))) == set(site.pages)
    assert (len(site.requests), site.peak, site.active) == (40, 5, 0)


def test_the_simulated_site_has_faults():
    site = SimulatedSite(broken=["/1"])
    assert result(site.fetch("/missing")).status == 404
    with pytest.raises(ConnectionError):
        result(site.fetch("/1"))


def test_a_socket_can_be_read_and_written_at_once():
    message = bytes(range(256)) * 20_000  # More than the kernel will buffer.

    def echo(listener):
        with (yield accept(listener)) as sock:
            while data := (yield recv(sock)):
                yield sendall(sock, data)

    def read_all(sock):
        data = bytearray()
        while len(data) < len(message):
            data += yield recv(sock)
        return data

    def client(address):
        with (yield connect(*address)) as sock:
            return (yield gather(sendall(sock, message), read_all(sock)))[1]

    with socket.create_server(("127.0.0.1", 0)) as listener:
        both = gather(echo(listener), client(listener.getsockname()))
        assert result(both, clock=RealClock())[1] == message


def test_a_silent_server_times_out_and_leaves_no_alarm():
    def main(port):
        with pytest.raises(TimeoutError), timeout(0.05):
            yield fetch(f"http://127.0.0.1:{port}/")

    clock = RealClock()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result(main(listener.getsockname()[1]), clock=clock)
    assert not clock.alarms


def test_what_cannot_be_fetched_says_why():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/"
        with pytest.raises(ConnectionRefusedError):
            result(fetch(url), clock=RealClock())
        with pytest.raises(Mistake, match="RealClock"):
            result(fetch(url))
        with pytest.raises(ValueError, match="only http://"):
            result(fetch(url.replace("http", "https")))


def test_two_readers_of_one_socket_are_refused():
    near, far = socket.socketpair()
    with near, far, pytest.raises(Mistake, match="already waits"):
        result(gather(recv(near), recv(near)), clock=RealClock())
