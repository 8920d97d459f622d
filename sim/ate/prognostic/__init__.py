"""An outcome model that is learned from the history, and adjusts the experiment."""
