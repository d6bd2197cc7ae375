"""Phylogenetic networks, which show conflicting signals that a tree cannot represent."""
