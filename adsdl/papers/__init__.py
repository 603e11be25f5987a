"""The two papers' studies, which `adsdl demo` runs."""
