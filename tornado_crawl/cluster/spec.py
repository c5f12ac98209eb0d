"""A job as it travels through Redis: plain data, with no secret and no path of any machine."""

import os
import sys
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tornado_crawl.engine.dispatch import source_sizes
from tornado_crawl.engine.plan import Plan
from tornado_crawl.frontier.redis.frontier import ROLES
from tornado_crawl.job import values
from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import OPTIONS, Job, checked
from tornado_crawl.job.starts import Starts
from tornado_crawl.model.errors import UsageError, suggestion

_TRAVELLING = [name for name, about in OPTIONS.items() if about.travels]


class NodeSettings(Struct, omit_defaults=True):
    """What a job file or a node's flags say of one node. None leaves it to the job."""

    roles: list[str] | None = None
    workers: int | None = None
    processes: int | None = None


class Handler(Struct):
    #: The file's text, or else the name of a module that each node has installed.
    source: bytes
    module: str
    #: The stages for which it has steps.
    stages: list[str]


class Spec(Struct):
    options: dict[str, Any]
    identity: dict[str, Any]
    #: Seconds of silence after which a node's work goes to the others.
    lease: float
    nodes: dict[str, NodeSettings]
    sizes: dict[str, int]
    origins: list[str]
    handler: Handler | None
    authorities: bytes
    needs_cookies: bool
    #: The text of each file that a `js` step names.
    scripts: dict[str, str] = {}

    def job(self, **here: object) -> Job:
        """Return the job, with the options that this machine adds to it."""
        stays = OPTIONS.keys() - _TRAVELLING  # an unknown option is not dropped, but refused
        return Job.from_options({n: v for n, v in self.options.items() if n not in stays} | here)

    def needs(self) -> Needs:
        """Return what the job needed where it was submitted, with its files and its cookies."""
        needs = Needs.of(self.job(), has_handler=self.identity["handler"])
        return replace(
            needs,
            markdown=self.identity["markdown"],
            archive=self.identity["output"],
            credentials=needs.credentials or self.needs_cookies,
            session=needs.session or self.needs_cookies,
        )

    def starts(self) -> Starts:
        starts = Starts(self.job(), lambda _: None)
        starts.origins.update(self.origins)
        starts.list_size, starts.list_digest = self.sizes["list"], self.identity["input"]
        return starts


def spec_of(plan: Plan, lease: float, nodes: dict[str, NodeSettings], needs_cookies: bool) -> Spec:
    job, starts = plan.job, plan.starts
    options = {name: getattr(job, name) for name in _TRAVELLING}
    identity = plan.identity()
    return Spec(
        options=options | {"urls": identity["urls"]},
        identity=identity | {"login": identity["login"] or needs_cookies},
        lease=lease,
        nodes=nodes,
        sizes=source_sizes(starts),
        origins=sorted(starts.origins),
        handler=_handler_of(plan),
        authorities=Path(job.ca_file).read_bytes() if job.ca_file else b"",
        needs_cookies=needs_cookies,
        scripts=plan.steps.scripts if job.do else {},
    )


def _handler_of(plan: Plan) -> Handler | None:
    given = plan.job.handler
    if given is None:
        return None
    assert not callable(given)
    name = path = os.fspath(given)
    if not name.endswith(".py"):
        module = sys.modules[name]
        path = "" if module.__package__ else module.__file__ or ""  # a package is not one file
    is_source = path.endswith(".py")
    return Handler(
        source=Path(path).read_bytes() if is_source else b"",
        module="" if is_source else name,
        stages=[stage for stage in values.STAGES if getattr(plan.code, stage)],
    )


def checked_roles(given: object) -> list[str]:
    """Take "download,harvest", "all" or a list."""
    words = given if isinstance(given, list | tuple) else [given]
    names = [name.strip().lower() for word in words for name in str(word).split(",")]
    for name in names or [""]:
        if name not in (*ROLES, "all"):
            hint = suggestion(name, list(ROLES)) or f" The roles are {' and '.join(ROLES)}."
            raise UsageError(f"There is no role {name!r}.{hint}")
    return [role for role in ROLES if role in names or "all" in names]


def checked_nodes(table: object) -> dict[str, NodeSettings]:
    """Read a job file's [nodes.NAME] tables."""
    if not isinstance(table, dict) or not all(isinstance(node, dict) for node in table.values()):
        raise UsageError("The job file must give each node a table of its own: [nodes.NAME].")
    known, nodes = list(NodeSettings.__struct_fields__), {}
    for name, node in table.items():
        nodes[name] = NodeSettings()
        for key, value in node.items():
            try:
                if key not in known:
                    raise UsageError(f"there is no setting {key!r}.{suggestion(key, known)}")
                value = checked_roles(value) if key == "roles" else checked(key, value)
            except UsageError as error:
                raise UsageError(f"The job file's [nodes.{name}]: {error}") from None
            setattr(nodes[name], key, value)
    return nodes
