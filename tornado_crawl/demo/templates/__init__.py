"""The templates of the practice site; a package, so that wheels include them."""
