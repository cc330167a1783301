"""A CSV file whose header grows with the items' keys."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from .._files import sync_folder
from .._model import ItemLog
from .columns import ROW_END, Cells, Columns, cells_of, cells_of_change
from .file import FileStore, write_all
from .locks import replace_locked
from .resume import count_leading


class CsvStore(FileStore):
    """Owns the file's columns. Every row is as wide as the header, so a new key rewrites the whole file."""

    _terminator = ROW_END

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._columns = Columns()  # those of the header in the file
        self._target = Path(os.path.realpath(path))
        self._draft = self._target.with_name(f".{self._target.name}.new")

    async def open(self, log: ItemLog | None) -> int | None:
        held = await super().open(log)
        with suppress(OSError):
            self._draft.unlink()  # left by a crash
        return held

    async def _read_heading(self, reader: BinaryIO, log: ItemLog) -> bool:
        """The header is that of the first so many items. Add them until it is read, whole or torn."""
        columns = Columns()

        def header_goes_on(text: str) -> bool:
            if columns.fit(cells := self._cells(text)):
                return True
            columns.admit(cells)
            header = columns.header()
            reader.seek(0)
            found = reader.read(len(header))
            if found == header:
                self._columns = columns
            elif not header.startswith(found):
                reader.seek(0)
                return found.startswith(header.removesuffix(ROW_END) + b",")
            return False

        await count_leading(log, header_goes_on)
        return bool(self._columns) or reader.tell() == 0

    def _cells(self, text: str) -> Cells:
        return cells_of_change(text) if self.holds_changes else cells_of(text)

    def _record(self, text: str) -> bytes | None:
        return self._columns.row(cells) if self._columns.fit(cells := self._cells(text)) else None

    def _append(self, texts: Sequence[str]) -> None:
        columns, rows = self._columns, [self._cells(text) for text in texts]
        width = len(columns)
        for cells in rows:
            columns.admit(cells)
        if self._is_stream:  # its header cannot be taken back
            columns.close()
        if 0 < width < len(columns):
            self._widen(len(columns) - width)
        write_all(self._file, (b"" if width else columns.header()) + b"".join(map(columns.row, rows)))

    def _widen(self, added: int) -> None:
        """Replace the file with a wider copy in one step, so that a crash leaves one or the other."""
        try:
            with self._reader() as reader, self._draft.open("wb") as writer:
                shutil.copymode(self._target, self._draft)
                rows = _rows(reader)
                next(rows, None)
                writer.write(self._columns.header())
                writer.writelines(row.removesuffix(ROW_END) + b"," * added + ROW_END for row in rows)
                writer.flush()
                os.fsync(writer.fileno())
            self._file = replace_locked(self._file, self._target, self._draft, self.name)
        except BaseException:
            self._draft.unlink(missing_ok=True)
            raise
        sync_folder(self._target.parent)


def _rows(reader: BinaryIO) -> Iterator[bytes]:
    """A row ends at the first line end outside quotes."""
    lines, quotes = [], 0
    for line in reader:
        lines.append(line)
        quotes += line.count(b'"')
        if quotes % 2 == 0:
            yield b"".join(lines)
            lines.clear()
