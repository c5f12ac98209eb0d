"""Content first: which of the links that are known to fetch next. It only ever orders them."""
