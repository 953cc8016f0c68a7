"""Write the example files beside this script. All of them are simulated.

Three hospitals record age, a blood marker and the dose given. Severity is scored at two and missing at the third.

    hospital -> age -> severity -> marker
    hospital -> dose <- severity

Doctors set the dose by severity, so it is the best predictor where severity is known. But each hospital has its own
dosing policy, and a predictor that leans on the dose fails at the new one.
"""

from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 500
# For each hospital: the patients' mean age, the base dose, and the extra dose for each point of severity.
HOSPITALS = {"north": (50, 20, 4.0), "south": (58, 24, 4.0), "coast": (66, 50, 1.5)}
TARGET_HOSPITAL = "coast"


def patients(seed: int = 0) -> pd.DataFrame:
    """All three hospitals, with severity still known at each."""
    rng, tables = np.random.default_rng(seed), []
    for hospital, (mean_age, base_dose, dose_per_point) in HOSPITALS.items():
        age = rng.normal(mean_age, 9, ROWS)
        severity = 0.15 * age + rng.normal(0, 1.5, ROWS)
        marker = 30 + 3 * severity + rng.normal(0, 4, ROWS)
        dose = base_dose + dose_per_point * severity + rng.normal(0, 4, ROWS)
        columns = {"hospital": hospital, "age": age, "marker": marker, "dose": dose, "severity": severity}
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True).round(1)


def study(seed: int = 0) -> pd.DataFrame:
    """Every test on 500 rows of genes -> tar <- smoking, tar -> cough, as another tool might report them."""
    from dsep_engine import run_tests

    rng = np.random.default_rng(seed)
    genes, smoking, tar_noise, cough_noise = rng.normal(size=(4, ROWS))
    tar = 0.4 * genes + 0.5 * smoking + tar_noise
    data = pd.DataFrame({"genes": genes, "smoking": smoking, "tar": tar, "cough": 0.5 * tar + cough_noise})
    facts = run_tests(data, test="gaussian").to_pandas()
    return facts[["x", "y"]].assign(given=facts["given"].map(";".join), p=np.exp(facts["log_p"]), rows=ROWS)


if __name__ == "__main__":
    folder, table = Path(__file__).parent, patients()
    table.loc[table["hospital"] == TARGET_HOSPITAL, "severity"] = np.nan
    table.to_csv(folder / "hospitals.csv", index=False)
    study().to_csv(folder / "tests.csv", index=False, float_format="%.3g")
