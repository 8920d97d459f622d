"""Where the claims about Li et al. come from. Their slides have no numbers, so each goes by its title."""

from sim.report import Source


def slide(title: str) -> Source:
    """A statement on one of the slides."""
    return Source(f"the slide “{title}”")


def reading_of(what: str) -> Source:
    """Something that the slides suggest, but do not state."""
    return Source(f"our reading of {what}", "reading")
