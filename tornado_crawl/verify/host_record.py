"""What one host's answers so far say of its next. It does no I/O."""

from collections import Counter, deque

from tornado_crawl.model.canary import as_canary
from tornado_crawl.model.doubts import Doubt
from tornado_crawl.model.messages import GONE, Lease
from tornado_crawl.urls import redirects
from tornado_crawl.verify import signatures
from tornado_crawl.verify.probe import Answer
from tornado_crawl.verify.repeats import FOLDERS, MOST_FOLDERS, REMEMBERED, Repeats, Row, folders_of
from tornado_crawl.verify.signatures import Signature

#: This many suspects of one kind call for a check. Each false alarm doubles the number.
RUN = 4
LONGEST_RUN = 128
#: Suspects stop being asked for again once this many in a row have come back the same.
_MOST_SECOND_TRIES = 8
_ROBOTS_TXT = "/robots.txt"
_NONE = Signature.parse("")


class HostRecord:
    def __init__(self) -> None:
        #: The suspects that are held: by kind, those that sound like a wall, and the repeats.
        self.kinds: Counter[tuple[int, bytes]] = Counter()
        self.alarming = self.repeats = 0
        self.run_length = RUN
        #: A held answer that ends a run in its folder. Other folders' pages have cleared the rest.
        self.run_in_folder: Answer | None = None
        self.has_had_trouble = False
        #: The latest wall that passed for a page. Its last answers may come after it has lifted.
        self.wall = _NONE
        #: The latest answer that came several times in a row.
        self.repeated: Signature | None = None
        #: What that was at the latest check that passed, and how many repeats were let go since.
        self.repeated_in_health, self.unchecked = _NONE, 0
        #: The digest of the latest answer that was disproved, which may come back for its redo.
        self.disproved = ""
        #: The latest answers that were believed, in case they turn out to be the first of a wall.
        self.passed: deque[tuple[Lease, Signature]] = deque(maxlen=REMEMBERED)
        #: Of those that passed, the one that was asked for last. No later page vouches for it.
        self.latest: Lease | None = None
        self.latest_signature, self.latest_start = _NONE, 0.0
        self.latest_doubt: Doubt | None = None
        #: The first page that each folder served, and the first with another title.
        self._neighbours: dict[str, tuple[str, Signature]] = {}
        self._other_neighbours: dict[str, tuple[str, Signature]] = {}
        self._repeats = Repeats(self.kinds)
        #: The canary's signature, as text and parsed, and the page that may be the next canary.
        self._canary = ("", _NONE)
        self._candidate = ("", _NONE, 0.0)
        #: The first canary's. Some sites give all their pages one title, so its repeats say little.
        self._usual_label: bytes | None = None
        #: How often each status was alarming, and the leases that are being asked for again.
        self._alarms: Counter[int] = Counter()
        self._asked_again: set[int] = set()
        self._true_alarms = 0

    @property
    def has_run(self) -> bool:
        return bool(self.run_in_folder) or max(self.kinds.values(), default=0) >= self.run_length

    def suspects(self, answer: Answer) -> bool:
        lease, response, signature = answer.lease, answer.response, answer.signature
        host_state, label = lease.host_state, signature.label
        if host_state.canary_signature != self._canary[0]:
            self._set_canary(
                host_state.canary_signature, Signature.parse(host_state.canary_signature)
            )
        if (
            signature.status == 304
            and host_state.canary
            and not (self._asked_again or host_state.wall_signature)
        ):
            answer.is_proof = True  # no wall knows that a page is unchanged
            if response.started >= self.latest_start:
                self.latest, self.latest_start = None, response.started
                self.latest_signature = signature
            return False
        row = self._repeats.note(lease, signature, response.started)
        is_ordinary = (
            signature.status == 200
            and host_state.canary
            and not (row or self._asked_again or host_state.wall_signature)
            and label != self._usual_label
            and label != self.wall.label
            and not signatures.is_bare(lease.task, response)
            and not signatures.sounds_like_a_wall(signature)
        )
        if not is_ordinary:
            return self._looks_closer(answer, row)
        answer.is_proof = True
        folder = FOLDERS.match(lease.task.url)[0]  # type: ignore[index]
        lacks_neighbours = folder and folder not in self._other_neighbours
        if response.started >= self._candidate[2] or lacks_neighbours:
            self._note_canary(answer)
        if response.started >= self.latest_start:
            self.latest, self.latest_start, self.latest_signature = (
                lease,
                response.started,
                signature,
            )
        self.passed.append((lease, signature))
        return False

    def _looks_closer(self, answer: Answer, row: Row | None) -> bool:
        lease, response, signature = answer.lease, answer.response, answer.signature
        host_state, is_repeat = lease.host_state, row is not None
        # A host that has never served a page has no way to show that it is not itself.
        is_usual = signature.label == self._usual_label
        is_familiar = not host_state.canary or (is_usual and signature.is_like(self._canary[1]))
        is_bare = signatures.is_bare(lease.task, response)
        is_alarming = (is_bare and signatures.is_challenge(response, signature)) or (
            not is_familiar
            and (signatures.sounds_like_a_wall(signature) or signature.is_like(self.wall))
        )
        if is_alarming:
            answer.sounds_like_a_wall = True
            self._alarms[signature.status] += 1
        else:
            if lease.id in self._asked_again:
                self._asked_again.remove(lease.id)
                self._true_alarms, self.has_had_trouble = 0, True  # it was a wall
            # Most walls spare robots.txt, which `--sitemap` asks for like any page.
            is_telling = (is_familiar or not is_repeat) and not lease.task.url.endswith(_ROBOTS_TXT)
            if is_telling and signatures.is_served(response):
                answer.is_proof = True
                self._note_canary(answer)
            may_pass = answer.is_proof or (signature.status in redirects.STATUSES and not is_repeat)
            if may_pass and response.started >= self.latest_start:
                self.latest_start, self.latest_signature = response.started, signature
                could_be_a_wall = signature.status == 200 or is_bare
                self.latest = lease if could_be_a_wall and not is_familiar else None
        is_doubtful = is_repeat or is_bare or host_state.wall_signature
        if not (is_alarming or (is_doubtful and not is_familiar)):
            self.passed.append((lease, signature))
            return False
        if row:
            self._note_row(answer, row)
        self.kinds[signature.kind] += 1
        self.alarming += is_alarming
        answer.is_repeat = is_repeat and signature.status < 400 and not is_usual
        self.repeats += answer.is_repeat
        return True

    def _note_row(self, suspect: Answer, row: Row) -> None:
        signature = suspect.signature
        if signature.is_like(self._candidate[1]):
            self._candidate = ("", _NONE, 0.0)
        if row.length == 2:  # the first may have passed long ago
            self.passed.append(row.earlier)
        is_a_run = row.length % self.run_length == 0 and signature.status not in GONE
        if is_a_run and self.neighbour_of(suspect.lease.task.url, signature):
            self.run_in_folder = suspect

    def _set_canary(self, text: str, signature: Signature) -> None:
        self._canary = text, signature
        if self._usual_label is None and text:
            self._usual_label = signature.label

    def may_be_a_wall(self, signature: Signature) -> bool:
        """For an answer that has not come here yet."""
        is_repeat = signature.label != self._usual_label and self._repeats.has_like(signature)
        return is_repeat or signatures.sounds_like_a_wall(signature)

    def neighbour_of(self, url: str, suspect: Signature) -> tuple[str, Signature] | None:
        """Return a page that was good in the folder of a suspect, and did not begin its run."""
        for folder in folders_of(url):
            page = self._neighbours.get(folder)
            if page and signatures.may_be_a_view(url, suspect, of=page[0]):
                page = self._other_neighbours.get(folder)  # whose title goes by its own address
            if page and page[1].label != suspect.label:
                return page
        return None

    def is_another_view(self, suspect: Answer, now: Signature) -> bool:
        """Whether it now has the title of a sibling. If it was a wall, its mark will show that."""
        url, sibling = suspect.lease.task.url, self._repeats.url_titled_like(now)
        return suspect.is_repeat and signatures.may_be_a_view(url, suspect.signature, of=sibling)

    def take_those_like(self, signature: Signature) -> list[Lease]:
        """Return the leases of the answers that have passed lately, and forget them."""
        leases = [lease for lease, other in self.passed if other.is_like(signature)]
        if leases:
            rest = [entry for entry in self.passed if not entry[1].is_like(signature)]
            self.passed = deque(rest, maxlen=REMEMBERED)
        return leases

    def let_go(self, suspect: Answer) -> None:
        self.kinds -= Counter([suspect.signature.kind])
        self.alarming -= suspect.sounds_like_a_wall
        self.repeats -= suspect.is_repeat
        if suspect is self.run_in_folder:
            self.run_in_folder = None

    def has_proof_besides(self, digest: str) -> bool:
        return self.latest_signature is not _NONE and self.latest_signature.digest() != digest

    def _note_canary(self, answer: Answer) -> None:
        """A wall's first answer may pass for a page, so only one that another follows will do."""
        task, host_state, signature = answer.lease.task, answer.lease.host_state, answer.signature
        is_unfit = task.role != "page" or signature.status == 304
        if not task.only_asks or task.as_guest or task.control or (host_state.canary and is_unfit):
            return
        if not task.is_search:
            self._note_neighbour(task.url, signature)
        if host_state.canary and (answer.suspected_by or host_state.wall_signature):
            return  # after a new login it would look different; and a wall may spare it
        canary, earlier, ended = self._candidate
        if not host_state.canary:
            canary, earlier = as_canary(task), signature
        elif canary and (answer.response.started < ended or signature.is_like(earlier)):
            return
        if canary:
            host_state.canary, host_state.canary_signature = canary, str(earlier)
            self._set_canary(host_state.canary_signature, earlier)
        self._candidate = (as_canary(task), signature, answer.ended)

    def _note_neighbour(self, url: str, signature: Signature) -> None:
        for depth, folder in enumerate(reversed(folders_of(url)), 1):
            if len(self._neighbours) < MOST_FOLDERS // depth:  # which leaves room for top folders
                self._neighbours.setdefault(folder, (url, signature))
            if (first := self._neighbours.get(folder)) and first[1].label != signature.label:
                self._other_neighbours.setdefault(folder, (url, signature))

    def deserves_second_try(self, answer: Answer) -> bool:
        """A wall may have lifted before there was a run. A host's only refusal is believed."""
        lease_id, status = answer.lease.id, answer.signature.status
        if lease_id in self._asked_again:
            self._asked_again.remove(lease_id)
            self._true_alarms += 1
            return False
        is_lone_refusal = status != 200 and self._alarms[status] < 2
        if is_lone_refusal or self._true_alarms + len(self._asked_again) >= _MOST_SECOND_TRIES:
            return False
        self._asked_again.add(lease_id)
        return True

    def on_wall(self, wall: Signature) -> None:
        """The site was not itself, so be quick to doubt it again."""
        self._neighbours, self._other_neighbours = (
            {folder: page for folder, page in pages.items() if page[1].kind != wall.kind}
            for pages in (self._neighbours, self._other_neighbours)
        )
        self.run_length, self._candidate = RUN, ("", _NONE, 0.0)
