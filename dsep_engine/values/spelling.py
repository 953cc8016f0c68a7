"""Messages are written with `--flags`. Here, and only here, they get the spelling that the caller can type."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

_NOT_KEYWORDS = {"json": "to_dict()", "drift": "drift()"}
_SWITCHES = ("backtest", "compare", "complete", "explain", "verify", "selection", "find_factors")
_WITH_CHOICE = ("evidence", "format", "graph", "model", "schedule", "solver", "test", "weights")
# Quoted text is the user's own, and is matched only to be passed over.
_FLAG = re.compile(
    r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*"|`[^`\n]*`)|(?<![^\s(])--(?:"""
    rf"(?P<chooses>{'|'.join(_WITH_CHOICE)}) (?P<choices>\w[\w-]*(?: or \w[\w-]*)*)|(?P<name>[a-z]+(?:-[a-z]+)*))"
)

_commands_running = 0  # not a context variable, since a command's threads write messages too


@contextmanager
def on_command_line() -> Iterator[None]:
    global _commands_running
    _commands_running += 1
    try:
        yield
    finally:
        _commands_running -= 1


def spelled(message: str) -> str:
    """The message for the present caller. The word after an option of `_WITH_CHOICE` is taken as its value.

    >>> spelled("Use --solver asp or sat, a longer --time-limit, and see --explain on '--odd'.")
    'Use `solver="asp"` or `solver="sat"`, a longer `time_limit=`, and see `explain=True` on \\'--odd\\'.'
    """
    return message if _commands_running or "--" not in message else _FLAG.sub(_in_python, message)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _in_python(flag: re.Match[str]) -> str:
    if flag["chooses"]:
        return " or ".join(f'`{flag["chooses"]}="{choice}"`' for choice in flag["choices"].split(" or "))
    if not flag["name"]:
        return flag[0]
    name = flag["name"].replace("-", "_")
    return f"`{_NOT_KEYWORDS.get(name) or name + ('=True' if name in _SWITCHES else '=')}`"
