"""`python -m tests.manual [PAGE ...]` rewrites the outputs and pictures of these pages, or of the whole manual."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.manual.pages import PAGES
from tests.manual.refresh import refresh_page

for page in [Path(name) for name in sys.argv[1:]] or PAGES:
    print(page)
    with TemporaryDirectory() as folder:
        refresh_page(page, Path(folder))
