"""The questions that users ask, put to the engine, and their results."""
