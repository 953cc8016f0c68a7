"""Prove separating sets, orientations and equivalence-class queries from conditional-independence tests."""

import lazy_loader

# Each name of the stub is loaded on first use, so that importing the package costs nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
