"""Results as text, HTML and JSON. Their words stand in `templates/`."""
