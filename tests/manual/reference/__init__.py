"""The tool that writes the API reference from the docstrings."""
