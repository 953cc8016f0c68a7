"""Evidence on causal direction that independence tests cannot give. Each source rests on an assumption of its own."""

from dsep_engine.evidence.mechanisms import Mechanism, mechanism_of
from dsep_engine.evidence.pair import Pair, pair_of
from dsep_engine.evidence.sources import SOURCES, Source, read_source

__all__ = ["SOURCES", "Mechanism", "Pair", "Source", "mechanism_of", "pair_of", "read_source"]
