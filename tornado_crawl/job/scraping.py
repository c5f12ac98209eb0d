"""Refuses the options of a scrape that make no sense together."""

from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job
from tornado_crawl.model.errors import UsageError, suggestion
from tornado_crawl.model.listing import ROW_ERROR


def check_scraping(job: Job, needs: Needs) -> None:
    if job.each and job.table:
        raise UsageError("--each and --table cannot be used together: both make the rows.")
    gives_objects = "json:" in (job.each or "") or "::json(" in (job.each or "")
    if job.each and not (job.field or job.detail or gives_objects):
        raise UsageError("--each needs --field, unless it selects JSON.")
    if job.detail and not job.follow:
        raise UsageError("--detail needs --follow, which finds the link to the detail page.")
    if not needs.items and (job.unique or (job.items_only and not job.meta)):
        needy = "--unique" if job.unique else "--items-only"
        raise UsageError(f"{needy} needs items: add --field, --table or a handler.")
    names = [name.removesuffix("[]") for name in (*job.field, *job.detail)]
    for name in names[len(job.field) :]:
        if names.count(name) > 1:
            raise UsageError(f"--detail {name}: each field needs a name of its own.")
    if job.joins_details and ROW_ERROR in names:
        raise UsageError(f"With --detail, a row's {ROW_ERROR!r} is kept for its page's failure.")
    if ROW_ERROR in names and carried_columns(job):
        raise UsageError(f"With input:, a row's {ROW_ERROR!r} is kept for its request's failure.")
    named = [("--unique", job.unique), *(("--require", name) for name in job.require)]
    for option, wanted in named:
        if wanted and wanted not in names and not (job.table or job.handler or gives_objects):
            raise UsageError(f"{option}: no field is named {wanted!r}.{suggestion(wanted, names)}")


def carried_columns(job: Job) -> list[str]:
    """Name the columns of the input that fields take."""
    columns = []
    for option, fields in (("--field", job.field), ("--detail", job.detail)):
        for name, text in fields.items():
            if text.lstrip().startswith("input:"):
                from tornado_crawl.extract.fields import Query

                columns.append(Query(f"{option} {name}", text, is_field=True).column)
                if columns[-1] and job.joins_details and fields is job.detail:
                    raise UsageError(f"--detail {name}: a column of the input is a --field.")
    return list(filter(None, columns))
