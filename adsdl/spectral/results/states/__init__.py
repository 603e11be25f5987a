"""The result of `fit_states`: its levels, their correlations, and their figures."""
