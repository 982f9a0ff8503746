"""Values kept on disk, so that a long sheet takes no more memory than a short one."""

import os
import pickle
import tempfile
import threading


class Spool[T]:
    """The file has no name, so nobody else can read or change it, and it goes with the process."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()

    def add(self, value: T) -> int:
        """Returns the position to read it from."""
        with self._lock:
            position = self._file.seek(0, os.SEEK_END)
            pickle.dump(value, self._file)
            return position

    def __getitem__(self, position: int) -> T:
        with self._lock:
            self._file.seek(position)
            value: T = pickle.load(self._file)
            return value

    def close(self) -> None:
        with self._lock:
            self._file.close()
