import signal
from textwrap import dedent

import pytest

from sim.cli import main


def pytest_configure(config):
    """A job in the background ignores Ctrl-C, and so would the commands that the tests interrupt."""
    if not hasattr(config, "workerinput"):
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_sessionstart(session):
    """Compile before pytest-xdist's workers start, since compiling at once can corrupt numba's cache."""
    if not hasattr(session.config, "workerinput"):
        from sim.ate import MarketTrial, Trial
        from sim.policy import Contextual

        for problem in (Trial(), MarketTrial(), Contextual()):
            problem.compile()


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Work in an empty folder, and write files in it."""
    monkeypatch.chdir(tmp_path)

    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"), "utf-8")
        return path

    return write_file


@pytest.fixture
def cli(write, capsys):
    """Run `sim` in this process: its exit status, output and errors."""

    def run(*words):
        handler = signal.getsignal(signal.SIGTERM)
        status = main([str(word) for word in words])
        signal.signal(signal.SIGTERM, handler)
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def refused(cli):
    """Run `sim`, which must exit with 2 and one line: that line."""

    def run(*words):
        status, _, error = cli(*words)
        assert status == 2
        assert error.count("\n") == 1
        return error

    return run


@pytest.fixture
def mine(write):
    """A small study of the user's own, in the working folder."""
    write(
        "mine.py",
        """
        from dataclasses import dataclass
        import numpy as np

        @dataclass
        class NormalMean:
            n: int
            mean: float = 0.0

            def sample(self, rng, size):
                return rng.normal(self.mean, 1, (size, self.n)), self.mean

            def score(self, output, truth):
                return {"mse": (output - truth) ** 2, "bias": output - truth}

        def sample_mean(data):
            return data.mean(axis=1)

        @dataclass
        class Shrunk:
            factor: float

            def __call__(self, data):
                return self.factor * data.mean(axis=1)
        """,
    )
    return write(
        "mine.yaml",
        """
        problem: {_target_: mine.NormalMean, n: 20}
        estimators:
          mean: {_target_: mine.sample_mean}
          shrunk: {_target_: mine.Shrunk, factor: 0.5}
        sweep:
          problem.n: 10,20
        replications: 400
        block: 20
        jobs: 1
        """,
    )
