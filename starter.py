"""Entry point: start contracts. Exports the typed client.

    from engross.starter import Engross

    async with Engross(school="northfield") as engross:
        job = await engross.contracts.submit("enrolment", data, key="enr-1042")
        job = await engross.contracts.wait(job.job_id)
        pdf = await engross.contracts.download(job.job_id)

As a script it takes the arguments of `engross issue`, and without any it issues the built-in sample.
"""

import sys

from engross.client import Engross
from engross.schemas.batches import BatchOptions
from engross.schemas.errors import EngrossError
from engross.schemas.jobs import Job, JobFilter
from engross.settings import Settings

__all__ = ["BatchOptions", "Engross", "EngrossError", "Job", "JobFilter", "Settings"]

if __name__ == "__main__":
    from engross.cli import main
    from engross.documents.content import builtin_folder

    sample = ["enrolment", f"{builtin_folder('enrolment')}/samples/standard.json"]
    sys.exit(main(["issue", *(sys.argv[1:] or sample)]))
