"""How analyses are declared, registered, run and reproduced."""
