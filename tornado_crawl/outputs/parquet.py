"""A Parquet file. Nothing can be added to one, so it is written when a run ends."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any

from tornado_crawl.model import limits
from tornado_crawl.model.messages import Result
from tornado_crawl.outputs.columns import Column, Type, as_text, in_utc
from tornado_crawl.outputs.formats import Layout, in_batches
from tornado_crawl.outputs.table_file import Records, TableFile, Writer
from tornado_crawl.outputs.tables import FlatTable
from tornado_crawl.outputs.tracked import writing

#: A row group is held in memory until it is written.
_ROW_GROUP_BYTES = 8 * limits.MIB
#: After Ctrl-C, nobody should wait for more pages than these to be written.
_QUICK_ENOUGH_TO_STOP = 50_000
_CONVERSIONS: dict[Type, Callable[[Any], object]] = {
    Type.DATE: date.fromisoformat,
    Type.LOCAL_TIME: datetime.fromisoformat,
    Type.INSTANT: in_utc,
    Type.TEXT: as_text,
}


class Parquet(Writer):
    def __init__(self, layout: Layout) -> None:
        self._table = FlatTable(layout)

    def write(self, path: Path, records: Records) -> None:
        # Not before now: pyarrow starts threads, and a process with threads is not forked.
        import pyarrow as pa
        import pyarrow.parquet as pq

        table = self._table
        for some in in_batches(records()):
            table.learn(table.rows(some))
        columns = table.columns
        schema = pa.schema((name, _arrow_type(column)) for name, column in columns.items())

        def row_groups() -> Iterator[list[Any]]:
            batches, size = [], 0
            for rows in filter(None, map(table.rows, in_batches(records()))):
                values = list(map(_converted, columns.values(), table.values(rows)))
                batches.append(pa.record_batch(values, schema=schema))
                if (size := size + batches[-1].nbytes) >= _ROW_GROUP_BYTES:
                    yield batches
                    batches, size = [], 0
            yield batches

        with (
            writing(path),
            path.open("wb") as file,
            pq.ParquetWriter(file, schema, compression="zstd") as parquet,
        ):
            for batches in filter(None, row_groups()):
                parquet.write_table(pa.Table.from_batches(batches))

    def remarks(self) -> list[str]:
        return list(self._table.remarks())


def _arrow_type(column: Column) -> Any:
    import pyarrow as pa

    type = {
        Type.BOOLEAN: pa.bool_(),
        Type.INTEGER: pa.int64(),
        Type.REAL: pa.float64(),
        Type.DATE: pa.date32(),
        Type.LOCAL_TIME: pa.timestamp("us"),
        Type.INSTANT: pa.timestamp("us", "UTC"),
        Type.TEXT: pa.string(),
    }[column.type]
    return pa.list_(type) if column.is_list else type


def _converted(column: Column, values: Sequence[Any]) -> Sequence[object]:
    convert = _CONVERSIONS.get(column.type)
    if convert is None:
        return values

    def each(some: Sequence[Any]) -> list[object]:
        return [None if value is None else convert(value) for value in some]

    return [some and each(some) for some in values] if column.is_list else each(values)


class ParquetFile(TableFile):
    writer = Parquet

    def open(self) -> None:
        if self.job.overwrite and not self.checkpoint.size:
            with writing(self.path):  # after a kill, it would pass for this crawl's result
                self.path.resolve().unlink(missing_ok=True)
        self.save_checkpoint()

    def append(self, results: list[Result]) -> None:
        self.checkpoint.revision = -1

    def close(self, in_a_hurry: bool) -> None:
        found, meta = self.checkpoint, self.store.meta
        shown = (found.batch, found.revision, found.style)
        is_current = found.size and shown == (meta.batch, meta.revision, self._layout.style)
        if is_current or self.store.is_broken:
            return
        if in_a_hurry and self.store.tally["done"] > _QUICK_ENOUGH_TO_STOP:
            self._remarks = [
                f"{self.path} lacks this run's records. To have them before the crawl ends, "
                f"run: tornado-crawl export {self.store.path} -o FILE.parquet"
            ]
        else:
            self._rewrite(Parquet(self._layout))
