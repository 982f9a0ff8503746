"""Five activities in a row, with no search attributes, heartbeats, summaries or records."""

from datetime import timedelta

from temporalio import activity, workflow


@activity.defn
async def nothing() -> None:
    pass


@workflow.defn(name="IssueContract")
class Plain:
    @workflow.run
    async def run(self, _: dict) -> None:
        for _step in range(5):
            await workflow.execute_activity(nothing, start_to_close_timeout=timedelta(seconds=30))
