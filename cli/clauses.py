"""`engross template clauses`: which templates lag behind the platform's library."""

from engross.cli import text
from engross.cli.progress import progress
from engross.cli.shell import Shell
from engross.schemas.errors import BadInput


async def clauses(
    *,
    all_schools: bool = False,
    update: bool = False,
    note: str = "",
    author: str | None = None,
    shell: Shell,
) -> int:
    """List the templates that hold an older wording of a clause in ENGROSS_CLAUSE_LIBRARY.

    Parameters
    ----------
    all_schools
        Those of every school.
    update
        Commit a version of each with the library's wording, for its school to approve and publish.
    note
        Why the wording changed. By default it names the clauses.
    author
        By default ENGROSS_ACTOR, or else your login.
    """
    schools = [each.slug for each in await shell.engross.schools.list()] if all_schools else [shell.school]
    results, rows, code = list[dict[str, object]](), [], 0
    for school in progress(schools, "Updating" if update else "Comparing"):
        library = shell.engross.acting(school, author).clauses
        for each in await library.outdated():
            old, new, error = each.version.short_reference, each.proposed, None
            try:
                new = await library.update(each, note) if update and not new else new
            except BadInput as refusal:
                shell.note(f"{school}: {old}: {refusal.code}: {refusal}")
                error, code = {"code": refusal.code, "message": str(refusal)}, BadInput.exit_code
            results.append({**dict(each), "proposed": new, "error": error})
            outcome = new.short_reference if new else "refused" if error else ""
            rows.append([school, old, ", ".join(each.clauses), outcome])
    table = text.table(["SCHOOL", "VERSION", "OLDER WORDING", "NEW VERSION"], rows)
    shell.show(results, table if rows else "Every template has the library's wording.")
    if not (update or all(row[-1] for row in rows)):
        shell.note("Add --update to commit a new version of each, for its school to approve.")
    return code
