"""A job's `-i FILE`: numbered rows, of which some share a request and some lead nowhere."""

import csv
from collections import Counter

_FILE = "rows.csv"


class InputRows:
    def __init__(self, site, is_listing, chance):
        self._is_listing = is_listing
        self._posts = not is_listing and chance.random() < 0.5
        if is_listing:  # one row's listing may be the tail of another's
            self._column = "page"
            self._cells = [chance.randint(1, site.listing_length) for _ in range(3)]
        elif self._posts:
            self._column = "item"
            self._cells = [*chance.sample(range(site.items + 1), site.items + 1), 1]
        else:
            paths = {path for page in site.pages.values() for _, path in page.rows}
            paths |= {path.removeprefix("/was") for path in paths} | {"/item/0", "/private/auk"}
            repeats, last = chance.choices(sorted(paths), k=3), f"/item/{site.items}"
            # A day later that item is gone, and a refresh rightly refuses to lose so many rows.
            if sum(path.endswith(last) for path in repeats) > 1:
                repeats = [path for path in repeats if not path.endswith(last)]
            paths = sorted(paths) + repeats
            self._column = "url"
            self._cells = [site.origin + path for path in chance.sample(paths, len(paths))]

    def added_to(self, options, site):
        urls = [f"{site.origin}/list/{{page}}"] if self._is_listing else []
        field = options["field"] | {"number": "input:number"}
        options = options | {"urls": urls, "input": _FILE, "field": field}
        if self._posts:
            options |= {"urls": [f"{site.origin}/find"], "data": "item={item}"}
        options.pop("unique", None)  # it would leave out rows that share a page
        return options

    def write(self, folder):
        with open(folder / _FILE, "w", newline="") as file:
            csv.writer(file).writerows([("number", self._column), *enumerate(self._cells)])

    def miscounts(self, records, site):
        """Each row must come out once, or once with each row of its listing."""
        rows = (row for record in records for row in record.get("items") or [record["fields"]])
        found = Counter(row.get("number") for row in rows)
        for number, cell in enumerate(self._cells):
            pages = range(cell, site.listing_length + 1) if self._is_listing else ()
            expected = sum(len(site.pages[f"/list/{page}"].rows) for page in pages) if pages else 1
            if found[str(number)] != expected:
                yield f"the row for {cell} comes out {found[str(number)]} times of {expected}"
