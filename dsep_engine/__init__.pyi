from .adaptation.sets import Abstention as Abstention
from .api import (
    Engine as Engine,
    markov_equivalent as markov_equivalent,
    perfect_facts as perfect_facts,
    run_tests as run_tests,
    write_facts as write_facts,
)
from .estimators import (
    SeparatingSetClassifier as SeparatingSetClassifier,
    SeparatingSetRegressor as SeparatingSetRegressor,
    SeparatingSetSelector as SeparatingSetSelector,
    TransferClassifier as TransferClassifier,
    TransferRegressor as TransferRegressor,
)
from .evidence import Source as Source
from .formats import read_facts as read_facts, read_graph as read_graph, write_graph as write_graph
from .graphs.mixed import Graph as Graph
from .values.answers import Answer as Answer
from .values.errors import Contradiction as Contradiction, InputError as InputError
from .values.facts import Fact as Fact, Facts as Facts
