"""Use Hydra inside a program that uses it too.

Hydra keeps its state in singletons, and has no public way to set them aside. All that reaches into them is here.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.sources_registry import SourcesRegistry
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.core.singleton import Singleton
from hydra.core.utils import JobRuntime
from hydra.plugins.config_source import ConfigResult
from hydra.version import VersionBase
from omegaconf import DictConfig
from omegaconf.basecontainer import BaseContainer

from sim.study.loading.limits import refuse_runaway_aliases

_PRIMARY = "sim_primary.yaml"
_SET_BY_INITIALIZE: tuple[type, ...] = (GlobalHydra, JobRuntime, VersionBase)
# Hydra's settings for a program that it runs itself. Reading them would double the time that composing takes.
_UNUSED_GROUPS = ("output", "launcher", "sweeper", "help", "hydra_help", "hydra_logging", "job_logging", "env")


def composed(primary: dict[str, Any], folders: list[Path]) -> DictConfig:
    """Compose a config whose defaults are looked for in `folders`, in order, and leave Hydra as it was."""
    first, *others = folders
    search = {"searchpath": [f"file://{folder}" for folder in others]}
    defaults = [*primary["defaults"], *({f"override hydra/{group}": None} for group in _UNUSED_GROUPS)]
    with _own_hydra():
        ConfigStore.instance().store(_PRIMARY, {**primary, "defaults": defaults, "hydra": search})
        with initialize_config_dir(str(first), version_base="1.3"):
            return compose(_PRIMARY)


class _CheckedFiles(FileConfigSource):
    """Hydra's reader of files, which first checks each one that a study includes."""

    def load_config(self, config_path: str) -> ConfigResult:
        path = Path(self.path, self._normalize_file_name(config_path))
        if path.is_file():
            refuse_runaway_aliases(path)
        return super().load_config(config_path)


@contextmanager
def _own_hydra() -> Iterator[None]:
    Plugins.instance()  # registers the readers
    readers = SourcesRegistry.instance().types
    singletons = Singleton._instances
    their_reader = readers["file"]
    their_resolvers = dict(BaseContainer._resolvers)
    their_singletons = {kind: singletons.pop(kind) for kind in _SET_BY_INITIALIZE if kind in singletons}
    readers["file"] = _CheckedFiles
    try:
        yield
    finally:
        ConfigStore.instance().repo.pop(_PRIMARY, None)
        readers["file"] = their_reader
        BaseContainer._resolvers.update(their_resolvers)
        for kind in _SET_BY_INITIALIZE:
            singletons.pop(kind, None)
        singletons.update(their_singletons)
