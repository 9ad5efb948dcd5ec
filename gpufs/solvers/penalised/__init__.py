"""One solver for every loss under an elastic-net penalty. `working_set` tells how it works."""
