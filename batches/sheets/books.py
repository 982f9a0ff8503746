"""What the readers of XLSX, ODS and XLS workbooks share."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import IO, Any, NamedTuple, Protocol

from openpyxl.utils.datetime import from_excel

from engross.batches.sheets.rows import MAX_ROW_BYTES, Figure, RawRow, Unreadable, check_row
from engross.schemas.errors import EngrossError, InvalidRequest, LimitExceeded

MAX_UNPACKED_BYTES = 256 << 20
MAX_PACKING = 100
"""How many times its packed size a large part may unpack to. Real sheets reach about 30."""
MAX_SETTINGS_BYTES = 16 << 20
"""Each part such as the styles is held in memory whole."""

HIDDEN = "is hidden or filtered out; show it to issue it, or delete it"
ERROR = Unreadable("holds a spreadsheet error; correct its formula")
UNCALCULATED = Unreadable(
    "holds a formula with no result; open the file in a spreadsheet program and save it"
)
LOCKED = "The workbook has a password. Save a copy without one."
_SMALLER = "Copy the rows into a new workbook, or save them as CSV."

type Merges = dict[int, dict[int, int]]
"""The last row of each merged range, by its first row and column."""


class Tab(NamedTuple):
    name: str
    is_visible: bool


class Book(Protocol):
    tabs: list[Tab]

    def lines(self, tab: Tab) -> Iterator[RawRow]:
        """The filled rows. A cell that is merged down several rows is in each of them."""

    def close(self) -> None: ...


def unmerged(lines: Iterable[RawRow], merges: Merges) -> Iterator[RawRow]:
    carried: dict[int, tuple[int, Any]] = {}
    for line in lines:
        carried = {at: merge for at, merge in carried.items() if merge[0] >= line.number}
        for at, last in merges.get(line.number, {}).items():
            if at in line.cells:
                carried[at] = last, line.cells[at]
        yield line._replace(cells={at: cell for at, (_, cell) in carried.items()} | line.cells)


def figure(value: float, format: str, shown: str | None = None) -> Figure:
    """A spreadsheet has 15 digits. Those after them are the noise of binary fractions."""
    return Figure(Decimal(f"{value:.15g}"), format, shown)


def moment(serial: float, epoch: object, *, is_duration: bool) -> object:
    """Left to a parser, a number that is no date would be quoted in a warning."""
    try:
        return from_excel(serial, epoch, timedelta=is_duration)
    except OverflowError, ValueError:
        return ERROR


def check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise LimitExceeded(f"The workbook unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB. {_SMALLER}")


class Rationed:
    """A stream that ends the reading of a row which is too large to hold in memory."""

    def __init__(self, part: IO[bytes]) -> None:
        self._part = part
        self.renew()

    def renew(self) -> None:
        self._taken = 0

    def read(self, size: int = -1, /) -> bytes:
        self._taken += size
        check_row(self._taken)
        return self._part.read(size)


class Archive(zipfile.ZipFile):
    """Refuses a zip bomb by its declared sizes, beyond which zipfile never reads."""

    def __init__(self, file: IO[bytes], packing: int = MAX_PACKING) -> None:
        super().__init__(file)
        for part in self.infolist():
            self.require_at_most(part.filename, max(MAX_ROW_BYTES, packing * part.compress_size))
        check_unpacked(sum(part.file_size for part in self.infolist()))

    def read(self, name: str | zipfile.ZipInfo, pwd: bytes | None = None) -> bytes:
        self.require_at_most(str(name), MAX_SETTINGS_BYTES)
        return super().read(name, pwd)

    def require_at_most(self, name: str, size: int) -> None:
        if self.getinfo(name).file_size > size:
            raise LimitExceeded(f"A part of the workbook unpacks to more than {size >> 20} MiB. {_SMALLER}")


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """Parsers raise all kinds of error on a damaged file. They may quote a cell."""
    try:
        yield
    except EngrossError:
        raise
    except Exception:
        raise InvalidRequest(
            f"The file is damaged, or is not an {kind} workbook. "
            "Save it again as Excel Workbook (.xlsx) or CSV, without a password."
        ) from None
