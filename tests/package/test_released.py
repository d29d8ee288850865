"""What release 0.1.0 offered and stored is still there."""

import pickle
from pathlib import Path

import corpus
import tfcodec

DATA = Path(__file__).parents[1] / "data"


def test_every_released_name_exists():
    names = (DATA / "0.1.0.names").read_text().split()
    package = __import__("tfcodec", fromlist=names)
    assert [name for name in names if not hasattr(package, name)] == []


def test_a_released_pickle_opens_whole():
    stored = pickle.loads((DATA / "0.1.0.pickle").read_bytes())
    for name, message in stored["messages"].items():
        assert message == corpus.parse(tfcodec, name)
    assert stored["node"] in stored["messages"]["mlp.CostGraphDef.pb"].node
    assert (stored["dtype"], stored["shape"]) == (tfcodec.DT_FLOAT, (None, 3))
    assert stored["spec"][0][0].ragged_rank == 1
    assert stored["signatures"].tags == ("serve",)
    for name, words in {
        "top": "63.29 ms",
        "path": "73.79 ms",
        "memory": "3.83 MiB",
        "diff": "82.80 ms",
        "faults": "No faults",
    }.items():
        assert words in repr(stored[name]) and words in stored[name]._repr_html_()
    assert repr(pickle.loads(pickle.dumps(stored))) == repr(stored)
