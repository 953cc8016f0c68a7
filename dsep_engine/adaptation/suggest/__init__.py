"""What to test, assume or collect next, to settle open sets."""
