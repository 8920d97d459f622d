"""Exact neighbour search. A kernel, its helpers and its constants share a file, since numba watches no other."""
