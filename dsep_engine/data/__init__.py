"""From files and frames to typed columns, domains and contexts."""
