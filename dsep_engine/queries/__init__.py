"""Questions put to the engine: statements, discovery, explanations and fit."""
