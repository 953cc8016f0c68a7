"""Graphs in the notations of other tools. Each reader returns a `Drawing`, and each writer takes one."""
