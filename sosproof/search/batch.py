"""Many problems at once."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import Any, TypedDict, Unpack

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import CONTRADICTION
from sosproof.core.syntax import PolynomialLike, RelationLike, VariablesLike, is_list
from sosproof.errors import Error, InputError, TooLarge
from sosproof.files import PathLike
from sosproof.parallel import imap_unordered
from sosproof.search.cache import ResultCache
from sosproof.search.findings import Cause, Finding, Unknown
from sosproof.search.options import Cliques, DegreeIn
from sosproof.search.problems import Claims, Objective, Problem
from sosproof.search.results import Answer
from sosproof.search.symmetry import SymmetryLike
from sosproof.worker import Deadline

Name = int | str


class Keywords(TypedDict, total=False):
    integers: VariablesLike
    degree_in: DegreeIn
    cliques: Cliques
    solver: str | None
    symmetry: SymmetryLike


class Batch(NotebookDisplay):
    """Independent problems, solved side by side: `Batch(claims).run()`.

    The methods `prove`, `refute`, `minimize` and `maximize` add one problem each, and take the
    arguments of the functions of those names.

    Parameters
    ----------
    claims : list or mapping from names, optional
        A problem with no name is known by its place, from 0.
    given, degree, integers, degree_in, cliques, solver, symmetry
        As for `prove`, for each of those claims.
    folder : path, optional
        It keeps what each search finds, for any later batch that holds the same problem.
    """

    def __init__(
        self,
        claims: Iterable[RelationLike] | Mapping[Name, RelationLike] = (),
        given: RelationLike = (),
        degree: int | None = None,
        *,
        folder: PathLike | None = None,
        **options: Unpack[Keywords],
    ) -> None:
        self._cache = None if folder is None else ResultCache(folder)
        self._problems: dict[Name, Problem[Answer]] = {}
        self._answers: dict[Name, Answer] = {}
        self._limits: dict[Name, float] = {}  # the time limits that they were found under
        if not is_list(claims):
            raise InputError("a batch takes a list of claims, or a mapping from names to claims")
        given = list(given) if isinstance(given, Iterator) else given  # each claim reads it
        named: Mapping[Any, Any] = (
            claims if isinstance(claims, Mapping) else dict(enumerate(claims))
        )
        for name, claim in named.items():
            self.prove(claim, given, degree, name=name, **options)

    def prove(
        self,
        claim: RelationLike,
        given: RelationLike = (),
        degree: int | None = None,
        *,
        cases: PolynomialLike | Iterable[PolynomialLike] = (),
        parameters: VariablesLike = (),
        name: Name | None = None,
        **options: Unpack[Keywords],
    ) -> None:
        read = partial(Claims.read, claim, given, cases, degree, parameters=parameters, **options)
        self._add(name, read)

    def refute(
        self,
        given: RelationLike,
        degree: int | None = None,
        *,
        cases: PolynomialLike | Iterable[PolynomialLike] = (),
        parameters: VariablesLike = (),
        name: Name | None = None,
        **options: Unpack[Keywords],
    ) -> None:
        self.prove(
            CONTRADICTION, given, degree, cases=cases, parameters=parameters, name=name, **options
        )

    def minimize(
        self,
        objective: PolynomialLike,
        given: RelationLike = (),
        degree: int | None = None,
        *,
        both_sides: bool = False,
        name: Name | None = None,
        **options: Unpack[Keywords],
    ) -> None:
        read = partial(Objective.read, 1, objective, given, degree, both_sides=both_sides)
        self._add(name, partial(read, **options))

    def maximize(
        self,
        objective: PolynomialLike,
        given: RelationLike = (),
        degree: int | None = None,
        *,
        both_sides: bool = False,
        name: Name | None = None,
        **options: Unpack[Keywords],
    ) -> None:
        read = partial(Objective.read, -1, objective, given, degree, both_sides=both_sides)
        self._add(name, partial(read, **options))

    @property
    def results(self) -> dict[Name, Answer]:
        """The checked answers so far, in the order that the problems were added."""
        return {name: self._answers[name] for name in self._problems if name in self._answers}

    @property
    def finished(self) -> int:
        return len(self._answers)

    @property
    def pending(self) -> list[Name]:
        return [name for name in self._problems if name not in self._answers]

    def run(
        self,
        time_limit: float | None = 60,
        *,
        n_jobs: int | None = None,
        progress: Callable[[Name, Answer], object] | None = None,
    ) -> dict[Name, Answer]:
        """Solve what is left, `n_jobs` problems at a time, and return `results`.

        The time limit is for each problem, and those that gave up under a lower one are tried
        again. `progress` is called with the name and the answer of each problem that finishes.
        """
        seconds = Deadline(time_limit).seconds
        for name in self.pending:
            if self._cache and (recalled := self._cache.recall(self._problems[name])):
                self._answers[name], self._limits[name] = recalled
        names = [name for name in self._problems if not self._is_finished(name, seconds)]
        problems = [self._problems[name] for name in names]
        searches = imap_unordered(partial(_search, seconds), problems, n_jobs, Deadline(None))
        with closing(searches):
            for place, findings in searches:
                self._accept(name := names[place], findings, seconds)
                if progress:
                    progress(name, self._answers[name])
        return self.results

    def __len__(self) -> int:
        return len(self._problems)

    def __repr__(self) -> str:
        return f"<Batch: {self.finished:,} of {len(self):,} finished>"

    def _add(self, name: Name | None, read: Callable[[], Problem[Answer]]) -> None:
        name = len(self) if name is None else name
        if name in self._problems:
            raise InputError(f"two problems are named {name!r}")
        try:
            self._problems[name] = read()
        except InputError as error:
            raise type(error)(f"problem {name!r}: {error}") from None

    def _is_finished(self, name: Name, seconds: float) -> bool:
        if name not in self._limits:
            return False
        settled = self._answers[name].cause in (None, Cause.NO_PROOF_OF_DEGREE)
        return settled or seconds <= self._limits[name]

    def _accept(self, name: Name, findings: list[Finding] | Unknown, seconds: float) -> None:
        """A fault in one search is its answer's reason. It is not kept, so that it is retried."""
        problem = self._problems[name]
        if isinstance(findings, Unknown):
            self._answers.setdefault(name, problem.answer([findings]))
            return
        try:
            answer = problem.answer(findings)
        except Error as error:
            self._accept(name, _fault(error), seconds)
            return
        self._answers[name], self._limits[name] = answer, seconds
        if self._cache:
            self._cache.keep(problem, seconds, findings)


def _search(seconds: float, problem: Problem[Answer], batch: Deadline) -> list[Finding] | Unknown:
    try:
        return problem.search(Deadline(seconds, within=batch))
    except Exception as error:
        return _fault(error)


def _fault(error: Exception) -> Unknown:
    if isinstance(error, TooLarge):
        return Unknown(Cause.TOO_LARGE, str(error))
    last_line = str(error).strip().rpartition("\n")[2]
    return Unknown(Cause.NOT_FOUND, f"a fault in sosproof: {last_line}")
