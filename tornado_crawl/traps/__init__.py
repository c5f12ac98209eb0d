"""Notices URLs that go on without end. It does no I/O."""
