"""A docstring's example relies on the names in its own module. In the reference, it gets imports for them."""

import ast
import doctest
import re
from collections import defaultdict

from tests.manual.reference.names import find, short_names

LIBRARIES = {"np": "import numpy as np", "pd": "import pandas as pd", "sim": "import sim"}


def standing_alone(example):
    """The example, with all the imports that it needs gathered at its top."""
    from_module = defaultdict(set)
    for module, names in re.findall(r"^>>> from (\S+) import (.*)", example, re.MULTILINE):
        from_module[module].update(names.split(", "))
    example = re.sub(r"^>>> (from|import) .*\n", "", example, flags=re.MULTILINE)

    needed = _undefined_names(example).difference(*from_module.values())
    for last in needed & short_names().keys():
        module = short_names()[last].rpartition(".")[0]
        if find(module).path == module:
            from_module[module].add(last)
        else:  # such as sim.policy.rewards, which is an attribute of its package and so cannot follow "from"
            package, _, attribute = module.rpartition(".")
            from_module[package].add(attribute)
            example = re.sub(rf"(?<![\w.]){last}\(", f"{attribute}.{last}(", example)

    imports = [statement for name, statement in LIBRARIES.items() if name in needed]
    imports += [f"from {module} import {', '.join(sorted(names))}" for module, names in sorted(from_module.items())]
    return "".join(f">>> {statement}\n" for statement in imports) + example


def _undefined_names(example):
    source = "".join(step.source for step in doctest.DocTestParser().get_examples(example))
    used, defined = set(), set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                used.add(name)
            case ast.Name(id=name) | ast.arg(arg=name) | ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                defined.add(name)
    return used - defined
