"""What a job needs of the crawl, worked out once, so that no other module asks for an option."""

from itertools import starmap

from msgspec import Struct

from tornado_crawl.job.options import Job
from tornado_crawl.readonly import identity


class Needs(Struct, frozen=True):
    """A cluster's node is given these, since it has neither the job's files nor all its secrets."""

    #: A handler is to see the responses.
    handler: bool = False
    #: Pages are read into items, by fields or a handler.
    items: bool = False
    #: Only the links that `--next` and `--follow` select are followed.
    listing: bool = False
    meta: bool = False
    markdown: bool = False
    #: Every response is kept whole, and so are the pages' assets.
    archive: bool = False
    #: Responses are saved as files: those that `--save-type` picks, or all, linked to each other.
    save: bool = False
    mirror: bool = False
    #: The state keeps the responses, so that they can be read again; or else only their text.
    bodies: bool = False
    text: bool = False
    #: Links are verified, with their anchors and the pages' assets.
    audit: bool = False
    #: The pages are the files of a folder, whose links are given with their lines.
    folder: bool = False
    #: And no link is followed out of it, so nothing is ever requested.
    offline: bool = False
    #: A report may be made of the check, and will judge the pages too.
    profiles: bool = False
    #: Pages may have been through a browser, and a hash route names a page.
    render: bool = False
    #: The sites may take us for someone with rights.
    credentials: bool = False
    #: We send cookies, which may be a login that can be lost.
    session: bool = False

    @property
    def responses(self) -> bool:
        """Whether an output is to be given the responses themselves, and the pages' assets."""
        return self.archive or self.save or self.mirror

    @classmethod
    def of(cls, job: Job, has_handler: bool = False, has_secret: bool = False) -> "Needs":
        """`has_secret` tells of one that no option shows: in a start URL, or in a cookie file."""
        session = bool(job.login or job.cookies or "cookie" in map(str.lower, job.header))
        has_secret |= any(starmap(identity.identifies, job.header.items()))
        may_keep = job.keep_bodies is None and bool(job.state_path) and not (job.check or job.from_)
        extracts = has_handler or job.extracts
        return cls(
            bodies=bool(job.keep_bodies) or (may_keep and extracts),
            text=may_keep and not extracts,
            handler=has_handler,
            items=has_handler or bool(job.field or job.each or job.table or job.detail),
            listing=bool(job.next or job.follow),
            meta=job.meta,
            markdown=job.makes_markdown,
            archive=job.archives,
            save=bool(job.save),
            mirror=bool(job.mirror),
            render=job.renders,
            audit=bool(job.check),
            folder=bool(job.folder),
            offline=bool(job.folder) and job.check == "internal",
            profiles=bool(job.check and job.state_path),
            credentials=has_secret or bool(job.login or job.auth or job.client_cert),
            session=session,
        )
