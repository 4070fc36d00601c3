"""The algebra of Gaussian mixtures."""
