"""Data to log p-values to facts."""

from dsep_engine.citests.dispatch import TESTS
from dsep_engine.citests.kernel import kernel_test
from dsep_engine.citests.perfect import perfect_facts
from dsep_engine.citests.run import WEIGHTS
from dsep_engine.citests.schedule import SCHEDULES
from dsep_engine.citests.study import Study, run_tests

__all__ = ["SCHEDULES", "TESTS", "WEIGHTS", "Study", "kernel_test", "perfect_facts", "run_tests"]
