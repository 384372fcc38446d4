"""Each structure's present state, and every write that can change it."""
