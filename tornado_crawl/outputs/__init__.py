"""Where records go. A file is a view of the state, and can be brought back in step with it."""
