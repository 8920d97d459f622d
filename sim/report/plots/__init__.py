"""Plots of any run: lines, nested loops, zip plots and forest plots."""
