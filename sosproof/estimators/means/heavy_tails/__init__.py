"""Means with Gaussian error bars, for any law that has a covariance."""
