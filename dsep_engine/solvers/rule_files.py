"""The text of the files in `encodings/`."""

from functools import cache
from importlib.resources import files


@cache
def encoding(name: str) -> str:
    return (files("dsep_encodings") / f"{name}.lp").read_text(encoding="utf-8")
