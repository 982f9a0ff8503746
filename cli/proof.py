"""Commands that check what was signed."""

from pathlib import Path

from cyclopts import App

from engross.cli.shell import Shell, read_file

commands = App()
_MAX_FILE = 512 << 20


@commands.command
async def verify(file: Path, /, *, trust: tuple[Path, ...] = (), shell: Shell) -> int:
    """Check a signed PDF offline. Exits 0 only if it is intact and trusted.

    Parameters
    ----------
    trust
        A certificate to trust, besides this installation's own identities.
    """
    from engross.documents.signing.certificates import read_certificates

    trusted = [der for path in trust for der in read_certificates(path.read_bytes(), str(path))]
    result = await shell.engross.proof.verify(read_file(file, _MAX_FILE), trusted)
    shell.show(result, "\n".join(f"{s.number}. {s.name}: {s.outcome}. {s.detail}" for s in result.steps))
    return 0 if result.ok else 1
