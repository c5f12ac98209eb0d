"""A body as a state keeps it."""

from msgspec import Struct

from tornado_crawl.model import limits
from tornado_crawl.model.body import Body
from tornado_crawl.model.compression import compress

DIGEST_SIZE = 16


class Packed(Struct, array_like=True, gc=False):
    digest: bytes
    data: bytes


def pack(body: Body | None) -> Packed | None:
    """Return None if there is no body, or it is too long to keep."""
    if body is None or len(body) > limits.KEPT_SIZE:
        return None
    from hashlib import sha256  # a crawl that keeps nothing starts sooner without it

    data = compress(bytes(body))
    return Packed(sha256(data).digest()[:DIGEST_SIZE], data)  # a fifth as much to hash as the body
