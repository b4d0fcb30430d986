"""The order of tasks, and where the scheduler stops."""

from math import inf

from sosproof.errors import TooLarge
from sosproof.search.scheduler import Scheduler, Task
from sosproof.worker import Deadline


def scheduler_of(sequences, seconds=None):
    scheduler, ran = Scheduler(Deadline(seconds)), []
    for sequence in sequences:
        scheduler.add([Task(lambda n=name: ran.append(n), *rest) for name, *rest in sequence])
    return scheduler, ran


def test_cheap_tasks_go_first_and_a_sequence_keeps_its_order():
    scheduler, ran = scheduler_of([[("a", 3), ("b", 1)], [("c", 2)], [("d", 1, 5)]])
    scheduler.run(lambda: False)
    assert (ran, scheduler.skipped) == (list("cabd"), inf)


def test_a_larger_budget_resumes_the_search():
    scheduler, ran = scheduler_of([[("a", 1), ("b", 1), ("c", 1)]])
    scheduler.run(lambda: False, 2.5)
    assert ran == list("ab") and not scheduler.is_exhausted()
    scheduler.run(lambda: False, 3)
    assert ran == list("abc") and scheduler.is_exhausted()


def test_only_what_the_time_limit_rules_out_is_skipped():
    sequences = [[("a", 50)], [("b", 10**4)], [("c", 10**5, 1, True)]]
    scheduler, ran = scheduler_of(sequences, seconds=100)
    scheduler.run(lambda: False)
    assert (ran, scheduler.skipped) == (list("ac"), 10**4)


def test_a_refusal_ends_one_task_and_not_the_search():
    def refuse():
        raise TooLarge("a block is too large")

    scheduler, ran = scheduler_of([[("a", 2)]])
    scheduler.add([Task(refuse, 1)])
    scheduler.run(lambda: ran)
    assert (ran, str(scheduler.refusal)) == (["a"], "a block is too large")
