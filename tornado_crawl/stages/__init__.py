"""The four stages that a URL passes: dispatch, resolve, download and harvest."""
