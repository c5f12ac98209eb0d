"""The real crawler, on a virtual clock, against a site that is a function.

A seed picks the site, the job, the faults and the stops, and always gives the same run.
"""
