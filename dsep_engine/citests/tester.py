"""One table's way through a schedule: each statement is tested once, under the rules of the design."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from dsep_engine.citests.design import Determinism
from dsep_engine.citests.table import Requests, Results, Skip, blank
from dsep_engine.data.columns import Floats


@dataclass
class ResultCache:
    """The statements tested so far, each once, with their results."""

    requests: Requests = field(default_factory=Requests.none)
    results: Results = field(default_factory=lambda: blank(0))

    def recall(self, requests: Requests, test: Callable[[Requests], Results]) -> Results:
        """The results of these statements, from `test` for those that are new."""
        every, known = Requests.joined([self.requests, requests]), len(self.requests)
        first = every.first_copies()
        fresh = np.flatnonzero(first == np.arange(len(every)))
        if len(fresh) > known:
            self.results = np.concatenate([self.results, test(every[fresh[known:]])])
            self.requests = every[fresh]
        return self.results.take(np.searchsorted(fresh, first[known:]))


@dataclass
class Tester:
    """Answers a schedule's questions, and remembers the statements that were really tested.

    `required` maps a variable to those that any test with it must be given. `held` variables join every set, and no
    two of the `untested` are tested against each other.
    """

    test: Callable[[Requests], Results]
    determinism: Determinism
    required: dict[int, int]
    alpha: float
    untested: int = 0
    held: int = 0
    memory: ResultCache = field(default_factory=ResultCache)

    def ask(self, requests: Requests) -> Floats:
        requests = replace(requests, given=requests.given | np.uint64(self.held)).conditioned(self.required)
        testable = requests.well_formed & (requests.sides & ~np.uint64(self.untested) != 0)
        margins, asked = np.full(len(requests), np.nan), requests[testable]
        closed = replace(asked, given=self.determinism.closure(asked)).conditioned(self.required)
        margins[testable] = self.memory.recall(closed, self._test)["log_p"] - np.log(self.alpha)
        return margins

    def _test(self, requests: Requests) -> Results:
        results, sound = blank(len(requests), Skip.DETERMINED), requests.well_formed
        results[sound] = self.test(requests[sound])
        return results
