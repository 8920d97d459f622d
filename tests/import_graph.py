"""Which modules import which, read from their source. Imports in functions and under TYPE_CHECKING count."""

import ast
from collections import deque
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name


def within(name, *packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def _lineage(name):
    """a, a.b and a.b.c, for a.b.c."""
    parts = name.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


def _imported_names(path, package):
    """Each name that a file binds by an import, with the dotted name that it stands for."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        match node:
            case ast.Import():
                yield from ((alias.asname or alias.name, alias.name) for alias in node.names)
            case ast.ImportFrom():
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((alias.asname or alias.name, f"{module}.{alias.name}") for alias in node.names)


def _attribute_chains(path, root):
    """Uses such as `sim.ate.estimate`, which import a lazy name."""
    nodes = ast.walk(ast.parse(path.read_text("utf-8")))
    chains = (ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute))
    return [chain for chain in chains if within(chain, root) and chain.replace(".", "").isidentifier()]


class ImportGraph:
    """`edges` maps each module of a package to those it imports. An outside module goes by its top-level name."""

    def __init__(self, folder):
        self.root = folder.name
        paths = {self._name(path, folder): path for path in sorted(folder.rglob("*.py"))}
        self.modules = set(paths)
        self.lazy = {}  # the names that the stubs list, and where each comes from
        for stub in folder.rglob("__init__.pyi"):
            package = self._name(stub, folder)
            self.lazy |= {f"{package}.{name}": origin for name, origin in _imported_names(stub, package)}
        self.edges = {name: self._imports(name, path) for name, path in paths.items()}

    def module_of(self, dotted):
        """The module in which a dotted name is found, through any lazy packages."""
        if not within(dotted, self.root):
            return dotted.partition(".")[0]
        for prefix in _lineage(dotted):
            if prefix not in self.modules and prefix in self.lazy:
                return self.module_of(self.lazy[prefix] + dotted.removeprefix(prefix))
        return [prefix for prefix in _lineage(dotted) if prefix in self.modules][-1]

    def violations(self, package, banned, exempt=()):
        """For each import by which a package reaches something banned, the shortest chain of imports to it."""
        starts = {name for name in self.modules if within(name, package)}
        starts |= {self.module_of(origin) for name, origin in self.lazy.items() if within(name, package)}
        assert starts, f"there is no {package}"
        queue = deque([name] for name in sorted(starts - set(exempt)))
        seen, found = set(starts), []
        while queue:
            chain = queue.popleft()
            if within(chain[-1], *banned):
                found.append(" → ".join(chain))
                continue
            for name in sorted(self.edges.get(chain[-1], ())):
                if name not in seen or within(name, *banned):
                    seen.add(name)
                    queue.append([*chain, name])
        return found

    def cycle(self):
        """Modules that import each other in a circle; none if there is no circle."""
        try:
            TopologicalSorter(self.edges).prepare()
        except CycleError as error:
            return error.args[1][::-1]
        return []

    def _imports(self, name, path):
        package = name if path.stem == "__init__" else name.rpartition(".")[0]
        dotted = [origin for _, origin in _imported_names(path, package)] + _attribute_chains(path, self.root)
        named = {self.module_of(each) for each in dotted}
        # Importing a module runs its packages too, except those that are running already.
        packages = {parent for module in named for parent in _lineage(module)} - set(_lineage(name))
        return (named | packages) - {name}

    @staticmethod
    def _name(path, folder):
        return ".".join(path.relative_to(folder.parent).with_suffix("").parts).removesuffix(".__init__")
