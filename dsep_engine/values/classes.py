"""The classes of graphs. Each is the set of rule files in `encodings/` that define it."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

# The clauses, the kernels and the direct check state these files too. Tests hold them equal, model for model.
_STATED_IN_EVERY_BACK_END = frozenset({"acyclic", "sufficient", "sigma"})


@dataclass(frozen=True)
class GraphClass:
    """`marginal` names a class that holds these graphs with some of their variables made latent."""

    meaning: str
    files: tuple[str, ...]
    marginal: str

    @property
    def acyclic(self) -> bool:
        return "acyclic" in self.files

    @property
    def confounders(self) -> bool:
        return "sufficient" not in self.files

    @property
    def sigma(self) -> bool:
        """Whether graphs are read by σ-separation, which is d-separation where there is no cycle."""
        return self.acyclic or "sigma" in self.files

    @property
    def asp_only(self) -> tuple[str, ...]:
        """The files that only clingo can heed. With any, the other back ends stand aside or refuse."""
        return tuple(name for name in self.files if name not in _STATED_IN_EVERY_BACK_END)


GRAPH_CLASSES = {
    "admg": GraphClass("no cycles; latent confounders are allowed", ("acyclic",), "admg"),
    "dag": GraphClass("no cycles and no latent confounders", ("acyclic", "sufficient"), "admg"),
    "cyclic": GraphClass("cycles and latent confounders are allowed, read by σ-separation", ("sigma",), "cyclic"),
    "cyclic-linear": GraphClass("cycles and latent confounders are allowed, read by d-separation", (), "cyclic-linear"),
}


@cache
def encoding(name: str) -> str:
    """The text of a file in `encodings/`."""
    return (files("dsep_encodings") / f"{name}.lp").read_text(encoding="utf-8")
