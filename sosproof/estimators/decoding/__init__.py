"""List decoding, after Raghavendra and Yau (arXiv:1905.04660)."""
