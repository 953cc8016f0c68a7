"""Prediction in a target domain from all features, corrected for the mechanisms that changed."""
