"""Methods that compare each sample with its neighbours."""
