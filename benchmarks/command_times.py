"""Wall-clock time of whole commands on the example files, from process start to exit."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
RUNS = 5
COMMANDS = [
    ["--help"],
    ["query", "tests.csv", "tar ~> cough"],
    ["discover", "tests.csv"],
    ["separate", "hospitals.csv", "--domain", "hospital", "--target", "severity"],
]


def seconds(words: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "dsep_engine", *words], cwd=EXAMPLES, check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    for words in COMMANDS:
        seconds(words)  # writes the bytecode
        print(f"{statistics.median(seconds(words) for _ in range(RUNS)):.2f} s  dsep {' '.join(words)}")
