"""numba's cache watches only a kernel's own file, so what a kernel compiles in from another could go stale."""

import ast

import pytest

from tests.support import ROOT

COMPILING = {"borrowing", "compiled", "inlined", "vectorised", "kernel"}


def borrowed(source):
    """The names from other files of the package that compiled code uses, directly or through a constant."""
    statements = ast.parse(source).body
    foreign = set()
    for statement in statements:
        if isinstance(statement, ast.ImportFrom) and (statement.level or statement.module.split(".")[0] == "sim"):
            foreign |= {alias.asname or alias.name for alias in statement.names}
        elif isinstance(statement, ast.Import):
            foreign |= {alias.asname or "sim" for alias in statement.names if alias.name.split(".")[0] == "sim"}
        elif isinstance(statement, ast.Assign) and names(statement.value) & foreign:
            foreign |= names(*statement.targets)
    functions = [statement for statement in statements if isinstance(statement, ast.FunctionDef)]
    kernels = [function for function in functions if names(*function.decorator_list) & COMPILING]
    return {name for kernel in kernels for name in names(*kernel.body, *kernel.args.defaults) & foreign}


def names(*nodes):
    return {inner.id for node in nodes for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def test_no_kernel_uses_a_constant_or_helper_from_another_file():
    found = {path.name: used for path in (ROOT / "sim").rglob("*.py") if (used := borrowed(path.read_text("utf-8")))}
    assert not found


@pytest.mark.parametrize(("body", "expected"), [("SIZE", {"SIZE"}), ("TWICE", {"TWICE"}), ("LOCAL", set())])
def test_the_check_sees_a_borrowed_name(body, expected):
    header = "from sim.other import SIZE\nTWICE = 2 * SIZE\nLOCAL = 3\n"
    assert borrowed(f"{header}@kernel\ndef f():\n    return {body}") == expected
