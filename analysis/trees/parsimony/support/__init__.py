"""Support measures for the groups of a parsimony tree: bootstrap, jackknife and Bremer."""
