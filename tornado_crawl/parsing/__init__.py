"""Reading what was downloaded. No module outside this package touches the HTML parser."""
