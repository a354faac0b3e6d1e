"""How good an answer is, as its task's field would say it."""

from studylock.specs.tasks import Task
from studylock.warehouse.quoting import identifier


def measure_sql(task: Task, merit: str = "merit") -> str:
    """A column of merits in the task's own measure. It is NULL where there is no answer."""
    return f"{'0 - ' if task.worst.is_loss else ''}nullif({merit}, '-inf')"


def rounded_sql(number: str) -> str:
    return f"printf('%.6g', {number})::DOUBLE"


def before_and_now(task: Task) -> list[str]:
    """For the view `changes`: why an answer counts as fixed or broken, unless that is plain."""
    if task.has_choices:
        return []
    return [
        f"{rounded_sql(measure_sql(task, merit))} AS {identifier(f'{task.worst.measure} {when}')}"
        for merit, when in (("earlier_merit", "before"), ("merit", "now"))
    ]
