"""How findings show a URL: that of a checked folder by its file, and any other as it is."""

from functools import lru_cache

from tornado_crawl.model.coverage import Coverage
from tornado_crawl.store.state import Store
from tornado_crawl.urls import hosting


class Names:
    """It asks only the state, so the folder may be gone."""

    def __init__(self, store: Store) -> None:
        coverage = Coverage.of(store.meta.job)
        self._store = store
        self._folder, self._base_url = coverage.folder.rstrip("/\\"), coverage.base_url
        self._file_of = lru_cache(20_000)(self._find_file)

    def __call__(self, url: str) -> str:
        """A page has one name, whether it was reached as `a/`, `a/index.html` or `a/?b`."""
        address, mark, fragment = url.partition("#")
        if not self.is_file(address):
            return url.removeprefix(hosting.NO_ORIGIN)
        return f"{self._folder}/{self._file_of(address)}{mark}{fragment}"

    def is_file(self, url: str) -> bool:
        return bool(self._base_url) and hosting.is_under(self._base_url, url)

    def _find_file(self, url: str) -> str:
        path = hosting.path_of(self._base_url, url)
        file = path[1:]
        if not file.endswith(hosting.PAGE_ENDINGS):
            files = hosting.files_for(path) + hosting.files_for(f"{path}/")
            file = next(filter(self._is_page, files), file)
        return file.encode(errors="surrogateescape").decode(errors="replace")

    def _is_page(self, file: str) -> bool:
        task = self._store.task_of(hosting.url_of(self._base_url, file))
        return bool(task and task.seed)
