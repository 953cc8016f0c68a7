"""Files and other tools' objects, to and from facts, graphs, knowledge and data tables."""

from dsep_engine.formats.data import read_table, write_table
from dsep_engine.formats.knowledge import read_knowledge
from dsep_engine.formats.reading import read_facts, read_input
from dsep_engine.formats.writing import write_facts

__all__ = ["read_facts", "read_input", "read_knowledge", "read_table", "write_facts", "write_table"]
