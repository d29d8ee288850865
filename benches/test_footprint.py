"""Memory and import time, each measured in a fresh interpreter."""

import inspect
import mmap
from statistics import median

import pytest

import tfcodec
from harness import Apart, python
from inputs import COST_GRAPHS, LIBRARIES, WEIGHTS
from passes import read_nodes

MEMORY = """
import importlib, sys

def private_pages():
    with open("/proc/self/statm") as file:
        _, resident, shared, *_ = map(int, file.read().split())
    return resident - shared

parse = importlib.import_module(sys.argv[1]).CostGraphDef.FromString
with open(sys.argv[2], "rb") as file:
    data = file.read()
read_nodes(parse(bytes.fromhex("0a0822002a041a021200")))  # makes the classes
start = private_pages()
graph = parse(data, **({"threads": 1} if sys.argv[1] == "tfcodec" else {}))
parsed = private_pages()
total = read_nodes(graph)
print(parsed - start, private_pages() - start, total)
"""
IMPORT = """
import sys, time
start = time.perf_counter()
exec(sys.argv[1])
print(time.perf_counter() - start)
"""


@pytest.mark.parametrize(
    "size", ["750 KB", "21 MB", "210 MB"], ids=lambda size: size.replace(" ", "")
)
def test_memory(race, size, tmp_path):
    path = tmp_path / "graph.pb"
    path.write_bytes(COST_GRAPHS[size].data)
    code = inspect.getsource(read_nodes) + MEMORY
    results = {name: list(map(int, python(code, name, path))) for name in LIBRARIES}
    path.unlink()
    assert results["tfcodec"][2] == results["upb"][2]
    for stage, moment in enumerate(["a parse", "reading every node"]):
        # Growth is counted in pages, so none at all is shown as one page.
        figures = {name: max(pages[stage], 1) * mmap.PAGESIZE for name, pages in results.items()}
        job, quarter = f"memory beyond the input after {moment}, {size}", figures["upb"] / 4
        race.record(job, {"tfcodec": figures["tfcodec"]}, unit="B", limit=quarter)
        # tfcodec keeps the input alive, where upb's caller may free it.
        figures["tfcodec"] += len(COST_GRAPHS[size].data)
        job = f"memory held after {moment}, {size} CostGraphDef"
        race.record(job, figures, unit="B", headline=(size, stage) == ("21 MB", 1))


@pytest.mark.parametrize("sample", [COST_GRAPHS["1.4 MB"], WEIGHTS], ids=["costs", "weights"])
def test_reading_long_text(race, sample, tmp_path):
    """The peak of the whole process, with the interpreter and the text."""
    cls, path = sample.type(tfcodec), tmp_path / "graph.pbtxt"
    nodes = sample.parser(tfcodec)().node
    text = str(cls(node=nodes)).encode()
    copies = 200_000_000 // len(text) + 1
    path.write_bytes(text * copies)
    ours = Apart(
        "import tfcodec",
        "tfcodec.text_format.Parse(path.read_bytes(), tfcodec.message_type(name)())",
        "len(result.node)",
        path=path,
        name=sample.type_name,
    )

    def is_whole(count):
        assert count == copies * len(nodes)

    job = f"read 200 MB of text, copies of a {sample.label}"
    race(job, {"tfcodec": ours}, key=is_whole, memory_limit=2 * copies * len(text))
    path.unlink()


@pytest.mark.parametrize(
    ("job", "statement", "limit"),
    [
        ("import tfcodec", "import tfcodec", 0.010),
        (
            "import tfcodec, make a first message",
            "import tfcodec; tfcodec.GraphDef().node.add()",
            None,
        ),
    ],
    ids=["alone", "first_use"],
)
def test_import(race, job, statement, limit):
    seconds = median(float(*python(IMPORT, statement)) for _ in range(7))
    race.record(job, {"tfcodec": seconds}, limit=limit)
