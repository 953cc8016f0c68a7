"""Plain immutable values in the user's variable names: statements, facts and assumptions."""
