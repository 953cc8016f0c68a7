"""Write facts in the format that the file's name asks for."""

from pathlib import Path

from dsep_engine.formats.native import write_fact_table
from dsep_engine.formats.output import FilePath
from dsep_engine.values.errors import InputError
from dsep_engine.values.facts import Facts


def write_facts(facts: Facts, path: FilePath) -> None:
    """Write a fact table (.csv or .tsv) that alone gives the same answers."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".tsv"):
        raise InputError(f"cannot write facts to {path}: end the name in .csv, .tsv or .ind.")
    write_fact_table(facts, path, "," if suffix == ".csv" else "\t")
