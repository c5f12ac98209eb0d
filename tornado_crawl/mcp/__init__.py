"""A server for the Model Context Protocol: three tools on one `GuardedSession`."""
