"""Mixed graphs, and what can be read off one directly."""
