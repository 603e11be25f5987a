"""Self-energies, matrices and signed spectra beside ana_cont."""
