"""Stored blocks, what each depends on, and the files of a results folder."""
