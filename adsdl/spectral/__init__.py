"""From a Euclidean correlator to its spectral function."""
