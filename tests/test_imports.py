import graphlib

import grimp


def test_no_module_is_in_an_import_cycle():
    """import-linter compares whole subpackages, and a family's directory is on both sides of the registry."""
    graph = grimp.build_graph("fnf_tf", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > 100
