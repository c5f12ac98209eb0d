"""An answer as a state keeps it; see `store/bodies.py`."""

#: The encoded response, in which a digest stands for each body, and the compressed bodies.
Packed = tuple[bytes, dict[bytes, bytes]]
