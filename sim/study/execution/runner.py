"""Find the blocks that the store lacks, have them computed, and read the results back."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from math import ceil
from pathlib import Path

from sim.errors import InputError, suggest
from sim.study.execution.dispatch import Dispatcher, Gap, given_up_after, worker_count
from sim.study.execution.memory import check_declared
from sim.study.execution.supervisor import start_workers
from sim.study.model import MOST_BLOCKS, MOST_KEPT_UNASKED, Cell, Settings, Study
from sim.study.results.cells import CellResult
from sim.study.results.measures import needs_raw
from sim.study.results.run import Run
from sim.study.results.tally import Tally
from sim.study.spec import TARGET
from sim.study.storage.needs import Ledger
from sim.study.storage.rows import Row
from sim.study.storage.store import Store

_LOCAL = "sim.study.backends.Local"  # the default back end
_MOST_GROWTH = 4  # of a cell's blocks in one round, when they fall short of the precision
_MARGIN = 1.03  # on the blocks that the precision seems to call for


def store_path(out: Path, study: Study) -> Path:
    """All runs of a study share one store."""
    return out / ".sim" / f"{study.name}.sqlite"


def simulate(study: Study, out: Path | None, *, fresh: bool = False, raw: bool = False) -> Run:
    """Bring the store under `out` up to date with the study, and read the results from it."""
    if study.cells and not study.backend.get("address"):
        check_declared(study.cells, worker_count(study))
    store = Store(None if out is None else store_path(out, study))
    if fresh:
        store.forget(key for cell in study.cells for key in cell.keys.values())
    with ExitStack() as stack:
        stack.enter_context(study.plugins.active())
        ledger = Ledger(store.link, study.plugins, study.settings.timeout)
        dispatcher = Dispatcher(study, store, ledger, stack)
        results = _Rounds(study, store, ledger, raw=raw).finish(dispatcher)
    return Run(study, results, computed=dispatcher.computed, store=store)


def start_early(study: Study, out: Path, *, fresh: bool) -> bool:
    """Start this machine's workers if they surely have work, and say so. The caller has time until they are up."""
    has_work = bool(study.cells) and (fresh or not store_path(out, study).is_file())
    if not has_work or study.backend[TARGET] != _LOCAL:
        return False
    check_declared(study.cells, worker_count(study))
    start_workers(min(worker_count(study), sum(cell.sizes.blocks for cell in study.cells)))
    return True


def is_stored(study: Study, out: Path) -> bool:
    """Whether the store under `out` has current results for the whole study, so that nothing would be computed."""
    if not store_path(out, study).is_file():
        return False
    store = Store(store_path(out, study))
    with study.plugins.active():
        ledger = Ledger(store.link, study.plugins, study.settings.timeout)
        return not _Rounds(study, store, ledger, raw=False).has_gap()


class _Rounds:
    """Each round reads the unfinished cells from the store, and computes what they lack."""

    def __init__(self, study: Study, store: Store, ledger: Ledger, *, raw: bool) -> None:
        self.study, self.store, self.ledger = study, store, ledger
        self.raw = raw or any(map(needs_raw, study.settings.measures))
        self.is_small = sum(cell.sizes.replications * len(cell.keys) for cell in study.cells) <= MOST_KEPT_UNASKED
        self.wanted = {place: cell.sizes.blocks for place, cell in enumerate(study.cells)}
        self.results: dict[int, CellResult] = {}

    def finish(self, dispatcher: Dispatcher) -> tuple[CellResult, ...]:
        while self.wanted:
            dispatcher.fill(list(self._gaps()))
        return tuple(self.results[place] for place in sorted(self.results))

    def has_gap(self) -> bool:
        while self.wanted:
            if next(self._gaps(), None) is not None:
                return True
        return False

    def _gaps(self) -> Iterator[Gap]:
        stored_keys = self.store.keys()
        asked: dict[bytes, int] = {}  # cells share an estimator's blocks when only another's keys differ
        for place, blocks in list(self.wanted.items()):
            cell = self.study.cells[place]
            rows = {name: self._rows(key, blocks) if key in stored_keys else [] for name, key in cell.keys.items()}
            gap = self._gap(cell, blocks, rows)
            if not gap.stored:
                self._conclude(place, cell, blocks, rows)
                continue
            # What another cell has asked for will be there in the next round.
            stored = {name: numbers for name, numbers in gap.stored.items() if asked.get(cell.keys[name], 0) < blocks}
            asked |= {cell.keys[name]: blocks for name in stored}
            if stored:
                yield gap._replace(stored=stored)

    def _rows(self, key: bytes, blocks: int) -> list[Row]:
        """Blocks after an estimator was given up may have been finished too, but that depends on timing."""
        rows = self.store.rows(key, blocks, self.ledger.holds)
        return rows[: given_up_after({row.number: row for row in rows if not row.successes})]

    def _gap(self, cell: Cell, blocks: int, rows: Mapping[str, list[Row]]) -> Gap:
        needs_all_raw = self.raw or cell.has_standard_scores
        # Comparing two estimators on their common successes takes the single replications of these blocks.
        partial = {row.number for each in rows.values() for row in each if 0 < row.successes < cell.sizes.block}
        stored, failed = {}, {}
        for name, each in rows.items():
            failed[name] = {row.number: row for row in each if not row.successes}
            usable = {row.number for row in each if row.has_raw or not (needs_all_raw or row.number in partial)}
            if len(usable) < blocks and given_up_after(failed[name]) is None:
                stored[name] = usable
        return Gap(cell, blocks, stored, failed, keeps_raw=needs_all_raw or self.is_small, raw_blocks=partial)

    def _conclude(self, place: int, cell: Cell, blocks: int, rows: Mapping[str, list[Row]]) -> None:
        """Keep a cell's result, or ask for more blocks if the precision calls for them."""
        tallies = {name: Tally.of(each, name, cell.sizes.block, self.store) for name, each in rows.items()}
        if getattr(cell.problem, "shared_design", False):
            tallies = {name: replace(tally, shared_design=True) for name, tally in tallies.items()}
        self.results[place] = CellResult(cell, blocks, tallies)
        needed = _blocks_needed(self.results[place], self.study.settings)
        if needed > blocks:
            self.wanted[place] = needed
        else:
            del self.wanted[place]


def _blocks_needed(result: CellResult, settings: Settings) -> int:
    """How many blocks the precision calls for. It depends on the first blocks alone, and so not on `jobs`."""
    if settings.metric is not None and all(settings.metric not in tally.metrics for tally in result.tallies.values()):
        known = dict.fromkeys(metric for name in result.tallies for metric in result.metrics(name, settings.measures))
        if known and settings.metric not in known:
            raise InputError(f"metric={settings.metric}: no such metric; {suggest(settings.metric, known)}")
    if settings.precision is None:
        return result.blocks
    excess = result.relative_error(settings.metric) / settings.precision
    if excess <= 1:
        return result.blocks
    most = min(ceil(settings.max_replications / result.cell.sizes.block), MOST_BLOCKS)
    return min(ceil(result.blocks * min(_MARGIN * excess**2, _MOST_GROWTH)), most)
