"""Review views. All of them display member names, so all require membership."""
