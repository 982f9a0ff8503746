"""What every command is given: a client, and ways to read and write as the user asked."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import Parameter

from engross.schemas.errors import InvalidRequest, LimitExceeded

if TYPE_CHECKING:
    from engross.client import Engross


@Parameter(parse=False)
class Shell:
    def __init__(self, school: str, *, as_json: bool) -> None:
        self.school = school
        self.as_json = as_json
        self._client: Engross | None = None

    @property
    def engross(self) -> Engross:
        if self._client is None:
            from engross.client import Engross
            from engross.telemetry import logs

            self._client = Engross(school=self.school)
            logs.configure(self._client.settings)
        return self._client

    def run(self, command: Callable[..., Awaitable[int | None]]) -> int:
        async def run_and_close() -> int:
            try:
                return await command(shell=self) or 0
            finally:
                if self._client:
                    await self._client.close()

        return asyncio.run(run_and_close())

    async def leave_jobs_running(self) -> None:
        """For a command that does not wait: close the client, and say so if that stopped the stack."""
        await self.engross.close()
        if self.engross.connection.stopped_the_stack:
            self.note(
                "Nothing stays running to finish the work. `engross dev` or `engross download` picks it up."
            )

    def show(self, value: Any, text: str) -> None:
        """The command's one result: `value` as JSON, or else `text`."""
        from pydantic_core import to_jsonable_python

        print(
            json.dumps(to_jsonable_python(value), indent=2) if self.as_json else _harmless(text), flush=True
        )

    def note(self, text: str) -> None:
        print(_harmless(text), file=sys.stderr, flush=True)

    def remark_on_signers(self, identities: Iterable[str | None]) -> None:
        from engross.schemas.jobs import is_development

        if any(map(is_development, identities)):
            self.note("Signed with a key for development only. Set ENGROSS_SIGNING_KEY for real contracts.")


def template_argument(text: str) -> str | Path:
    """A folder if it looks like a path or holds a template. Otherwise a name, or `name@version`."""
    path = Path(text)
    return path if "/" in text or text in (".", "..") or (path / "template.toml").is_file() else text


def read_file(path: Path, limit: int = 4 << 20) -> bytes:
    """`-` is standard input. Reads no further than is needed to refuse a file that is too large."""
    with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise LimitExceeded(f"{path} is larger than {limit >> 20} MiB, which is the limit.")
    return content


def check_output(out: Path | None, *inputs: Path, is_contract: bool = False) -> None:
    """Refuse, before any work is done, a file that could not be written or that must not be replaced.

    What a contract may replace is known only once it is signed.
    """
    from engross.downloads import refuse_if_countersigned

    if out is None:
        return
    if out.is_dir() or not out.parent.is_dir():
        raise InvalidRequest(f"--out {out} must name a file in a folder that exists.")
    if out.resolve() in [path.resolve() for path in inputs]:
        raise InvalidRequest(f"--out {out} would overwrite the input. Choose another name.")
    if not is_contract:
        refuse_if_countersigned(out)


def _harmless(text: str) -> str:
    """Text that came from a file or a user cannot send commands to the terminal."""
    return text.translate({code: "�" for code in (*range(32), *range(127, 160)) if code != ord("\n")})
