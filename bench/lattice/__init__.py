"""`fit_states` and `bounds` beside corrfitter, pyerrors and lsdensities."""
