"""The files that benchmarks run on. All are in `data/`, or made from those."""

import functools
import lzma
import random
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import tfcodec
import upb

DATA = Path(__file__).with_name("data")
LIBRARIES = {"tfcodec": tfcodec, "upb": upb}


@functools.cache
def read(name):
    """The bytes of `<what>.<MessageType>`."""
    return lzma.decompress((DATA / f"{name}.pb.xz").read_bytes())


@dataclass(frozen=True)
class Sample:
    """One serialized message, which is made when it is first used."""

    label: str
    type_name: str
    make: Callable[[], bytes]

    @functools.cached_property
    def data(self):
        return self.make()

    def type(self, library):
        return library.message_type(self.type_name)

    def parser(self, library):
        """A function of no arguments that parses the sample on one thread."""
        parse, data = self.type(library).FromString, self.data
        return (lambda: parse(data, threads=1)) if library is tfcodec else (lambda: parse(data))

    def canonical(self, data):
        """Bytes of the sample's type, with maps in order, as upb reads them."""
        return self.type(upb).FromString(data).SerializeToString(deterministic=True)


def stored(size, name, copies=1):
    kind = name.split(".")[1]
    return Sample(f"{size} {kind}", f"tensorflow.{kind}", lambda: read(name) * copies)


def graph_with_weights():
    """A small model's graph, frozen: 1 MB of raw weights and some listed as floats."""
    graph, generator = upb.GraphDef.FromString(read("mlp.GraphDef")), random.Random(0)
    for index in range(16):
        for size in (128 * 128, 128):
            node = graph.node.add(name=f"dense_{index}/weights_{size}", op="Const")
            node.attr["dtype"].type = upb.DT_FLOAT
            tensor = node.attr["value"].tensor
            tensor.dtype = upb.DT_FLOAT
            tensor.tensor_shape.dim.add(size=size)
            values = [generator.gauss(0, 0.05) for _ in range(size)]
            if size > 128:
                tensor.tensor_content = struct.pack(f"<{size}f", *values)
            else:
                tensor.float_val.extend(values)
    return graph.SerializeToString(deterministic=True)


COST_GRAPHS = {
    "16 KB": stored("16 KB", "mlp.CostGraphDef"),
    "750 KB": stored("750 KB", "resnet50.CostGraphDef"),
    "1.4 MB": stored("1.4 MB", "resnet50_analytical.CostGraphDef"),
    "21 MB": stored("21 MB", "lstm1000_noopt.CostGraphDef"),
    "210 MB": stored("210 MB", "lstm1000_noopt.CostGraphDef", copies=10),
}
TYPICAL = {
    "CostGraphDef": COST_GRAPHS["750 KB"],
    "GraphDef": stored("240 KB", "mobilenet.GraphDef"),
    "SavedModel": stored("900 KB", "mobilenet.SavedModel"),
    "RunMetadata": stored("3.3 MB", "transformer.RunMetadata"),
}
SMALL = {
    "CostGraphDef": COST_GRAPHS["16 KB"],
    "GraphDef": stored("69 KB", "mlp.GraphDef"),
    "SavedModel": stored("31 KB", "structured_nests.SavedModel"),
    "RunMetadata": stored("87 KB", "mlp.RunMetadata"),
}
WEIGHTS = Sample("1.1 MB GraphDef with weights", "tensorflow.GraphDef", graph_with_weights)


def from_file(path, type_name=None):
    """A file of any kind that `tfcodec.load` reads, as a sample."""
    message = tfcodec.load(path, tfcodec.message_type(type_name) if type_name else None)
    message.DiscardUnknownFields()  # Text and JSON cannot carry them.
    return Sample(path.name, message.DESCRIPTOR.full_name, message.SerializeToString)
