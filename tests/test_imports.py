"""No module imports itself by way of others, not even inside a function or only for types."""

from graphlib import TopologicalSorter

import grimp


def test_there_is_no_import_circle():
    graph = grimp.build_graph("lmnet", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "lmnet.cli.table" in imports["lmnet.cli.predict"]  # which is inside a function
    TopologicalSorter(imports).prepare()  # its error names the circle
