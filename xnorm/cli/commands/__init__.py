"""One module for each command, whose ``run`` takes the parsed arguments. Only the one that is asked for is imported."""
