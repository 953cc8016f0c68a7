"""Which solvers work on a job."""

from collections.abc import Callable

from dsep_engine.solvers.asp import AspSolver
from dsep_engine.solvers.base import race
from dsep_engine.solvers.board import Job
from dsep_engine.solvers.problem import Problem


class Team:
    def __init__(self, problem: Problem, name: str, jobs: int) -> None:
        self.asp = AspSolver(problem)

    def run(self, job: Job, seconds: float, until: Callable[[], bool]) -> None:
        race([self.asp], job, seconds, until)
