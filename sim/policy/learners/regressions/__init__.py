"""Regressions that can predict each of their own rows from the others, without being fitted again."""
