"""The compiled parsimony engine. Importing any of its modules loads numba."""
