"""Prediction in a new domain: which features transfer, and how far to trust them."""
