"""Generated worlds, the rules that need to know them, mutants and the swarm. Not shipped."""
