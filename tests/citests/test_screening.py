from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dsep_engine as dsep
from dsep_engine.citests.screening import Screening
from dsep_engine.citests.table import Dependence
from dsep_engine.values.budget import Budget


def test_a_column_in_stretches_is_tested_alike_in_a_wide_table_and_in_a_narrow_one():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 70))).add_prefix("v")
    frame[["v66", "v67"]] += rng.normal(size=(10, 2)).repeat(30, axis=0) * 3

    def log_p(names):
        study = dsep.run_tests(frame[names], max_given=0)
        screening = Screening(study.data, study.options, Budget())
        mask = sum(1 << study.data.variables.index(name) for name in ("v66", "v67"))
        screening.table = replace(screening.table, dependence=Dependence(None, 5.0, mask, stretches=mask))
        return screening([("v66", "v67", frozenset())])[0]

    assert log_p([*frame]) == pytest.approx(log_p(["v66", "v67"]), rel=1e-3)
