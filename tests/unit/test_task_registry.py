from pkgutil import resolve_name
from typing import get_args, get_type_hints

from replydesk.domain.tasks import Task
from replydesk.tasks.registry import TASKS
from replydesk_ops import graph


def concrete(kind):
    """The classes below this one that have no subclass of their own."""
    return {leaf for each in kind.__subclasses__() for leaf in concrete(each) or {each}}


def test_every_task_is_registered_and_drawn():
    assert set(TASKS) == concrete(Task)
    assert [task for task in TASKS if f"|{task.__name__}| to_{task.step}" not in graph.mermaid()] == []


def test_only_publish_runs_a_task_outside_the_registry():
    assert {task.step for task, spec in TASKS.items() if spec.function is None} == {"publish"}


def test_each_task_names_a_function_that_takes_it():
    functions = {
        task: resolve_name(f"replydesk.tasks.{spec.function}") for task, spec in TASKS.items() if spec.function
    }

    for task, function in functions.items():
        taken = next(iter(get_type_hints(function).values()))
        assert task in (get_args(taken) or (taken,))
