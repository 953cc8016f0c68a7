"""Files and other tools' objects, to and from facts, graphs, knowledge and data tables."""

from dsep_engine.formats.data import write_table
from dsep_engine.formats.knowledge import read_knowledge
from dsep_engine.formats.output import suffix_of, write_text
from dsep_engine.formats.reading import load_table, read_facts, read_graph, read_input
from dsep_engine.formats.registry import FORMATS
from dsep_engine.formats.writing import graph_format, write_facts, write_graph
