"""WEKA's classifiers, and the vote over them."""
