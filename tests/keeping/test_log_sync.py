"""The state's log is synced in the background, which must cost the state nothing."""

import os
import threading

from tests.support import cli
from tornado_crawl.model.messages import Task
from tornado_crawl.store.state import Store


def test_many_changes_are_synced_by_another_thread_and_the_state_stays_locked(
    tmp_path, monkeypatch
):
    path, synced, has_synced = tmp_path / "a.crawl", [], threading.Event()

    def fsync(descriptor):
        synced.append((threading.current_thread(), os.fstat(descriptor).st_ino))
        has_synced.set()

    monkeypatch.setattr(os, "fsync", fsync)
    with Store.create(path, {}) as store:
        for count in (10, 3000):
            assert not synced
            with store.transaction():
                store.add_tasks(Task(f"http://a.test/{n}") for n in range(count))
        assert has_synced.wait(30)
        ((thread, inode),) = synced
        assert thread is not threading.current_thread()
        thread.join()
        assert inode == os.stat(f"{path}-wal").st_ino
        assert "in use by a running crawl" in cli("export", str(path), status=2).stderr
    assert not os.path.exists(f"{path}-wal")
