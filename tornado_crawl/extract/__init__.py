"""What the user asks of a page: fields, tables, metadata and text. It does no I/O."""
