"""Holds the code to docs/architecture.md."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs/architecture.md").read_text()
MAPS = dict(re.findall(r"^### `(\S+)/`\n(.*?)(?=^#)", PAGE, re.MULTILINE | re.DOTALL))
SOURCES = {path: ast.parse(path.read_text()) for path in ROOT.glob("app/**/*.py")}


@pytest.fixture(scope="module")
def graph():
    """Late imports count, and so do those for type checking."""
    return grimp.build_graph("app", cache_dir=None)


def test_the_page_maps_every_large_folder():
    assert list(MAPS) == ["app", "app/engine", "app/api", "app/tables"]


@pytest.mark.parametrize("folder", MAPS)
def test_a_part_imports_only_from_the_rows_below_it(folder, graph):
    package = folder.replace("/", ".")
    first_cells = re.findall(r"^\| (`.*?) \|", MAPS[folder], re.MULTILINE)
    row_of = {
        f"{package}.{name}": row
        for row, cell in enumerate(first_cells)
        for name in re.findall(r"`(\w+)", cell)
    }
    assert set(row_of) == graph.find_children(package)
    upwards = [
        (importer, imported)
        for importer in row_of
        for imported in row_of
        if importer != imported
        and row_of[imported] <= row_of[importer]
        and graph.direct_import_exists(importer=importer, imported=imported, as_packages=True)
    ]
    assert upwards == []


def test_no_imports_go_in_a_circle(graph):
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules


def test_only_the_registry_and_the_defaults_name_a_family(graph):
    families = [
        child for child in graph.find_children("app.engine.families") if graph.find_children(child)
    ]
    outsiders = {
        importer
        for family in families
        for module in graph.find_descendants(family)
        for importer in graph.find_modules_that_directly_import(module)
        if not importer.startswith(f"{family}.")
    }
    assert outsiders == {
        "app.engine.families.registry",
        "app.engine.selection.recipe",  # the default estimator
        "app.engine.trust.advice",  # what to try after the default
    }


def test_every_file_that_the_page_names_is_there():
    for name in re.findall(r"`([\w/]+\.py)`", PAGE):
        assert any(ROOT.glob(f"app/**/{name}")) or (ROOT / name).exists(), name


def nodes(kind):
    for path, tree in SOURCES.items():
        yield from ((path, node) for node in ast.walk(tree) if isinstance(node, kind))


def test_a_public_class_name_means_one_thing():
    counts = Counter(node.name for _, node in nodes(ast.ClassDef) if node.name[0] != "_")
    assert [name for name, count in counts.items() if count > 1] == []


def test_only_a_swap_assigns_several_values_in_one_statement():
    def parts(values):
        return sorted(map(ast.unparse, values.elts))

    packed = [
        f"{path.name}:{node.lineno}"
        for path, node in nodes(ast.Assign)
        if isinstance(node.targets[0], ast.Tuple)
        and isinstance(node.value, ast.Tuple)
        and parts(node.targets[0]) != parts(node.value)
    ]
    assert packed == []


def test_nothing_private_is_imported_from_a_library():
    names = [
        f"{getattr(node, 'module', '')}.{alias.name}"
        for _, node in nodes((ast.Import, ast.ImportFrom))
        for alias in node.names
    ]
    assert [name for name in names if re.search(r"(^|\.)_[a-z]", name)] == []
