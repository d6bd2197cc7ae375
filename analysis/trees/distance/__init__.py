"""Trees from the distances between witnesses: neighbour joining and UPGMA."""
