"""Checks of what a proof of transfer must assume."""
