"""Confidences and verdicts for one set of facts."""

from dsep_engine.engine.reasoner import Fit, Reasoner
from dsep_engine.solvers import SOLVERS
