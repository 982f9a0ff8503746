"""`stack.json`, in which the keeper says where the embedded stack runs, and with what settings."""

import json
from pathlib import Path
from typing import NamedTuple, Self

from engross.atomic import replacing


class Stack(NamedTuple):
    address: str
    ui_url: str
    keeper: int
    """Its process id, which is also that of the process group of all the parts."""
    fingerprint: str
    monitor_address: str = ""

    @classmethod
    def read(cls, home: Path) -> Self | None:
        """The stack that runs, or else the last that ran. None if there is no whole record of one."""
        try:
            return cls(**json.loads((home / "stack.json").read_bytes()))
        except FileNotFoundError, ValueError:
            return None

    def write(self, home: Path) -> None:
        with replacing(home / "stack.json") as file:
            file.write(json.dumps(self._asdict()).encode())

    @property
    def ports(self) -> tuple[int, int]:
        """The server's and its UI's."""
        return int(self.address.rpartition(":")[2]), int(self.ui_url.rpartition(":")[2])
