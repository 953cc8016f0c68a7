"""causal-learn: the cache of p-values, and the verbose log of pc and fci."""

import json
import re

from dsep_engine.formats.input_file import InputFile
from dsep_engine.formats.results import RawResults
from dsep_engine.formats.tools.entries import Entry, by_position, positions, result_lines

CACHE = r'\A\s*\{\s*"(?:data_hash|method_name|parameters_hash|[\d.]+;[\d.|]+)"'
LOG = r"\b\d+ (?:ind|dep) \d+ \|"
SEPSETS = r"\A\s*\[\[None, "


def read_cache(source: InputFile) -> RawResults:
    source.unit = "key"
    try:
        cache = json.loads(source.text, parse_float=str, parse_int=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise source.error(f"not valid JSON ({error}). Dump the cache again.") from None
    if not isinstance(cache, dict):
        raise source.error("a causal-learn cache is one JSON object. Dump the test's pvalue_cache.")
    entries = []
    for number, (key, p) in enumerate(cache.items(), 1):
        if parts := re.fullmatch(r"([\d.]+);([\d.]+)(?:\|([\d.]*))?", key):
            left, right, given = map(positions, parts.groups(""))
            entries.append(Entry(number, left, right, given, {"p": str(p)}))
        elif key not in ("data_hash", "method_name", "parameters_hash"):
            raise source.error(f"the key {key!r} is not a test such as '0;3|1.2'. Remove it.")
    return by_position(source, entries)


def read_log(source: InputFile) -> RawResults:
    # A progress bar can stand in front of a test.
    lines = result_lines(source, r".*?\b(\d+) (?:ind|dep) (\d+) \| [(\[](.*)[)\]] with p-value (\S+)", f"{LOG}|p-value")
    entries = (Entry(n, positions(m[1]), positions(m[2]), positions(m[3]), {"p": m[4]}) for n, m in lines)
    return by_position(source, entries, rounded=True)


def refuse_sepsets(source: InputFile) -> RawResults:
    raise source.error(
        "causal-learn's sepset has no p-values and merges the sets that separate a pair, so it lists no tests. "
        "Save them with json.dump(cg.test.pvalue_cache, file)."
    )
