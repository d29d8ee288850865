"""Every operation of the message API, as data.

As with `timeit`, an operation is source text, so that it is timed without a call around it.
The setup makes `m`, the statement may set `r`, and both are compared between the libraries.
`pb` is the library; `parse`, `load` and `built` are in `statements.py`.

tfcodec's parse puts decoding off, where upb's does it all. So an operation that is the first use of
a parsed message is timed with the parse, on both sides.
"""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Operation:
    name: str
    setup: str
    statement: str
    times: int = 1000
    """How often one call runs the statement, with `i` counting."""
    fresh: bool = False
    """Whether the statement uses up `m`, so that each call needs the setup."""
    parses: str = ""
    """The variables whose messages each call parses anew, within its time."""
    py: str | bool = False
    """The statement for protobuf-py; True if it is the same, False if it has none."""


def whole(name, setup, statement, **options):
    """An operation large enough to time alone."""
    return Operation(name, setup, statement, times=1, **options)


def growing(name, setup, statement, **options):
    """An operation that is repeated on one message, starting afresh after 1000 times."""
    return Operation(name, setup, statement, fresh=True, **options)


def first(name, setup, statement, times=1, parses="m", **options):
    """The first use of a parsed message."""
    return Operation(f"parse, {name}", setup, statement, times, parses=parses, **options)


NODE = "m = load('mlp.CostGraphDef').node[136]"
OUTPUT = NODE + ".output_info[0]"
ATTRS = "m = load('mlp.GraphDef'); m = max(m.node, key=lambda n: len(n.attr)); k = min(m.attr)"
BUSIEST = (
    "m = load('mlp.GraphDef'); j = max(range(len(m.node)), key=lambda j: len(m.node[j].attr))"
    "; k = min(m.node[j].attr)"
)
FAN_IN = "m = parse('CostGraphDef', node=[{'input_info': [{'preceding_node': 1}] * 200}] * 3)"
BIG_MAP = "m = parse('ConfigProto', device_count=dict.fromkeys(KEYS, 1))"
VALUE = "m = parse('AttrValue', i=3)"
INTS = "m = parse('TensorProto', int64_val=INTS[:1000])"

SCALARS = {
    "int32": (NODE, "id", "7000"),
    "int64": (NODE, "compute_cost", "2**40"),
    "bool": (NODE, "is_final", "True"),
    "string": (NODE, "name", "'gradients/dense/MatMul'"),
    "enum": (OUTPUT, "dtype", "3"),
    "float": ("m = parse('CostGraphDef.AggregatedCost', cost=1.5)", "cost", "0.5"),
    "double": ("m = parse('HistogramProto', sum=1.5)", "sum", "0.1"),
    "bytes": ("m = parse('TensorProto', tensor_content=b'x' * 32)", "tensor_content", "b'y' * 32"),
}
FIELDS = [
    *(Operation(f"get {k}", setup, f"r = m.{f}", py=True) for k, (setup, f, _) in SCALARS.items()),
    *(
        Operation(f"set {k}", setup, f"m.{f} = {v}", py=True)
        for k, (setup, f, v) in SCALARS.items()
    ),
    Operation("set enum by name", OUTPUT, "m.dtype = 'DT_INT32'"),
    Operation("get oneof member", VALUE, "r = m.i", py="r = m.value.value"),
    Operation("switch oneof", VALUE, "m.b = True; m.i = 4"),
    Operation("get submessage", OUTPUT, "r = m.shape", py=True),
    Operation("get unset submessage", "m = pb.GraphDef()", "r = m.versions"),
    Operation("get repeated field", NODE, "r = m.output_info", py=True),
    Operation("get map field", ATTRS, "r = m.attr", py=True),
    Operation("get through a path", NODE, "r = m.output_info[0].shape.unknown_rank", py=True),
    Operation("set through a path", NODE, "m.output_info[0].shape.unknown_rank = True", py=True),
    Operation("HasField", OUTPUT, "r = m.HasField('shape')", py="r = m.has_field('shape')"),
    Operation("field in message", OUTPUT, "r = 'shape' in m"),
    Operation("WhichOneof", VALUE, "r = m.WhichOneof('value')", py="r = m.value.field"),
    Operation("ListFields", NODE, "r = m.ListFields()"),
    Operation("ClearField", NODE, "m.ClearField('name')", py="m.clear_field('name')"),
    Operation("SetInParent", "m = pb.GraphDef()", "m.versions.SetInParent()"),
    Operation("IsInitialized", NODE, "r = m.IsInitialized()"),
    Operation("descriptor lookup", NODE, "r = m.DESCRIPTOR.fields_by_name['id'].number"),
    Operation("enum Name", "m = None; e = pb.DataType", "r = e.Name(3)"),
    Operation("enum Value", "m = None; e = pb.DataType", "r = e.Value('DT_INT32')"),
    Operation("enum constant", "m = None; c = pb.RewriterConfig", "r = c.OFF"),
]

SMALL_MESSAGES = [
    Operation("construct empty", "c = pb.NodeDef", "m = c()", py=True),
    Operation(
        "construct", "c = pb.NodeDef", "m = c(name='n', op='Add', input=['a', 'b'])", py=True
    ),
    Operation("construct from dicts", "c = pb.NodeDef", "m = c(attr={'T': {'type': 1}})"),
    Operation(
        "construct from a message",
        "c = pb.GraphDef; v = pb.VersionDef(producer=1)",
        "m = c(versions=v)",
        py=True,
    ),
    Operation(
        "parse tiny",
        "c = pb.VersionDef",
        r"m = c.FromString(b'\x08\x01')",
        py=r"m = c.from_binary(b'\x08\x01')",
    ),
    Operation(
        "parse tiny, read",
        "m = None; c = pb.VersionDef",
        r"r = c.FromString(b'\x08\x01').producer",
        py=r"r = c.from_binary(b'\x08\x01').producer",
    ),
    Operation("ParseFromString tiny", "m = pb.VersionDef()", r"m.ParseFromString(b'\x08\x01')"),
    Operation("MergeFromString tiny", "m = pb.VersionDef()", r"m.MergeFromString(b'\x08\x01')"),
    Operation(
        "serialize tiny",
        "m = pb.VersionDef(producer=1)",
        "r = m.SerializeToString()",
        py="r = m.to_binary()",
    ),
    Operation("set, Clear", "m = pb.NodeDef()", "m.name = 'n'; m.Clear()"),
    growing("write_delimited", NODE + "; s = io.BytesIO()", "write_delimited(m, s)"),
    growing(
        "parse_delimited",
        NODE
        + "; c = type(m); s = io.BytesIO(); write_delimited(m, s)"
        + "; s = io.BytesIO(s.getvalue() * 1000)",
        "r = parse_delimited(c, s)",
    ),
]

CONTAINERS = [
    Operation(
        "index again under a parent below 1 KB",
        FAN_IN,
        "r = m.node[1].input_info[i % 200].preceding_node",
        py=True,
    ),
    Operation("look up again under a parent below 1 KB", BUSIEST, "r = m.node[j].attr[k].type"),
    first(
        "delete strings from the front",
        "m = parse('NodeDef', input=KEYS)",
        "del m.input[0]",
        times=5000,
        py=True,
    ),
    first(
        "delete nodes from the front",
        "m = load('transformer.CostGraphDef')",
        "del m.node[0]",
        times=3000,
        py=True,
    ),
    growing(
        "delete built nodes from the front",
        "m = pb.GraphDef(node=[{'op': 'NoOp'}] * 5000)",
        "del m.node[0]",
        times=3000,
    ),
    Operation("len of repeated", NODE, "r = len(m.input_info)", py=True),
    Operation("get repeated scalar", INTS, "r = m.int64_val[i]", py=True),
    Operation("set repeated scalar", INTS, "m.int64_val[i] = i", py=True),
    Operation("slice repeated scalar", INTS, "r = m.int64_val[10:20]", py=True),
    Operation("short repeated to list", ATTRS, "r = list(m.input)", py=True),
    whole("search 1000 scalars", INTS, "r = -7 in m.int64_val", py=True),
    whole("compare 1000 scalars", INTS + "; x = INTS[:1000]", "r = m.int64_val == x", py=True),
    first("sort 1000 scalars", INTS, "m.int64_val.sort()", py=True),
    growing("append int", "m = pb.TensorProto()", "m.int_val.append(i)", py=True),
    growing("append string", "m = pb.NodeDef()", "m.input.append('dense/MatMul')", py=True),
    growing("extend by 3 ints", "m = pb.TensorProto()", "m.int_val.extend([1, 2, 3])", py=True),
    growing("insert int at the front", "m = pb.TensorProto()", "m.int_val.insert(0, i)", py=True),
    first("pop int", INTS, "r = m.int64_val.pop()", times=1000, py=True),
    growing("add message", "m = pb.GraphDef()", "m.node.add()"),
    growing("add message with fields", "m = pb.GraphDef()", "m.node.add(name='n', op='Add')"),
    growing("append message", NODE + "; n = m; m = pb.CostGraphDef()", "m.node.append(n)", py=True),
    Operation("message map lookup", ATTRS, "r = m.attr[k]", py=True),
    Operation("message map lookup, read", ATTRS, "r = m.attr[k].type"),
    Operation("message map get, missing", ATTRS, "r = m.attr.get('missing')", py=True),
    Operation("key in message map", ATTRS, "r = k in m.attr", py=True),
    Operation("message map items", ATTRS, "r = {k: v for k, v in m.attr.items()}", py=True),
    Operation("message map keys", ATTRS, "r = sorted(m.attr)", py=True),
    growing("message map insert", "m = pb.NodeDef()", "m.attr[KEYS[i]].i = i"),
    Operation("large map lookup", BIG_MAP, "r = m.device_count[KEYS[i]]", py=True),
    growing("scalar map insert", "m = pb.ConfigProto()", "m.device_count[KEYS[i]] = i", py=True),
    first("large map delete", BIG_MAP, "del m.device_count[KEYS[i]]", times=1000, py=True),
    first("large map to dict", BIG_MAP, "r = dict(m.device_count)", py=True),
    whole(
        "large map update",
        "m = pb.ConfigProto(); x = dict.fromkeys(KEYS, 1)",
        "m.device_count.update(x)",
        fresh=True,
        py=True,
    ),
]


def packed(kind, field, values, array):
    setup = f"x = {values}; m = parse('TensorProto', {field}=x); c = type(m); b = encode(m)"
    return [
        whole(f"parse 100,000 {kind}", setup, "r = c.FromString(b)", py="r = c.from_binary(b)"),
        whole(
            f"parse 100,000 {kind}, to list",
            setup,
            f"r = list(c.FromString(b).{field})",
            py=f"r = c.from_binary(b).{field}",
        ),
        whole(f"parse 100,000 {kind}, to array", setup, f"r = np.asarray(c.FromString(b).{field})"),
        whole(f"100,000 {kind} from a list", setup, f"r = c({field}=x)"),
        whole(f"100,000 {kind} from an array", f"{setup}; x = {array}", f"r = c({field}=x)"),
        whole(
            f"serialize 100,000 {kind}",
            f"m = pb.TensorProto({field}={values})",
            "r = m.SerializeToString()",
            py="r = m.to_binary()",
        ),
    ]


CONTENT = "x = b'x' * 16_000_000; c = pb.TensorProto; m = c(tensor_content=x); b = encode(m)"
TENSORS = [
    *packed("floats", "float_val", "FLOATS", "np.array(x, np.float32)"),
    *packed("varints", "int64_val", "INTS", "np.array(x)"),
    whole("parse 16 MB tensor_content", CONTENT, "r = c.FromString(b)", py="r = c.from_binary(b)"),
    whole(
        "parse 16 MB tensor_content, get",
        CONTENT,
        "r = c.FromString(b).tensor_content",
        py="r = c.from_binary(b).tensor_content",
    ),
    whole("set 16 MB tensor_content", CONTENT, "r = c(tensor_content=x)", py=True),
    whole(
        "serialize 16 MB tensor_content",
        CONTENT,
        "r = m.SerializeToString()",
        py="r = m.to_binary()",
    ),
]

# These lists run on each of several messages, as `m`.
PASSES = [
    Operation("random index", "n = len(m.node)", "r = m.node[i * 7919 % n].name", py=True),
    whole("second pass over one field of every node", "", "r = [n.name for n in m.node]", py=True),
    first("slice nodes", "", "r = m.node[:]", py=True),
    first("sort nodes", "", "m.node.sort(key=lambda n: n.name)", py=True),
    first("reverse nodes", "", "m.node.reverse()", py=True),
    first("delete a node", "", "del m.node[50]", times=100, py=True),
    first("pop a node", "", "r = m.node.pop()", times=100, py=True),
    first("insert a node", "n = m.node[0]", "m.node.insert(50, n)", times=100, py=True),
    first("extend by nodes", "", "r = type(m)(); r.node.extend(m.node)", py=True),
]
WHOLE_MESSAGES = [
    whole("serialize", "", "r = len(m.SerializeToString())", py="r = len(m.to_binary())"),
    whole("serialize deterministically", "", "r = m.SerializeToString(deterministic=True)"),
    whole("ByteSize", "", "r = m.ByteSize()"),
    whole("CopyFrom", "c = type(m)", "r = c(); r.CopyFrom(m)"),
    whole(
        "MergeFrom",
        "x = copy.deepcopy(m)",
        "x.MergeFrom(m); r = x",
        fresh=True,
        py="pb.merge_from(x, m); r = x",
    ),
    whole("MergeFromString", "b = encode(m)", "m.MergeFromString(b)", fresh=True),
    whole("deepcopy", "", "r = copy.deepcopy(m)", py=True),
    whole("compare with a parsed copy", "x = reparse(m)", "r = m == x", py=True),
    whole("pickle and unpickle", "", "r = pickle.loads(pickle.dumps(m))"),
    whole("DiscardUnknownFields", "", "m.DiscardUnknownFields()", fresh=True),
]
PARSED_MESSAGES = [
    first(
        each.name,
        each.setup,
        each.statement,
        parses="mx" if "x =" in each.setup else "m",
        py=each.py,
    )
    for each in WHOLE_MESSAGES
]


def on(label, source, operations):
    """The operations with `m` made by `source`. protobuf-py has no built state of its own."""
    return [
        replace(
            operation,
            name=f"{operation.name}, {label}",
            setup=f"m = {source}; {operation.setup}",
            py="built" not in source and operation.py,
        )
        for operation in operations
    ]


SMALL, LARGE = "load('mlp_2dev.CostGraphDef')", "load('transformer.CostGraphDef')"
GRAPH_DEF = "load('mlp.GraphDef')"
SECOND_PASS = whole("second pass, every node", "", "r = read_nodes(m)", py=True)
OPERATIONS = [
    *FIELDS,
    *SMALL_MESSAGES,
    *CONTAINERS,
    *TENSORS,
    *on("22 KB", SMALL, [SECOND_PASS, *PASSES, *PARSED_MESSAGES]),
    *on("580 KB", LARGE, [SECOND_PASS, *PASSES, *PARSED_MESSAGES]),
    *on("580 KB, built", f"built({LARGE})", [SECOND_PASS, *WHOLE_MESSAGES]),
    *on("GraphDef", GRAPH_DEF, PARSED_MESSAGES),
    *on("GraphDef, built", f"built({GRAPH_DEF})", WHOLE_MESSAGES),
    *on("one NodeDef", f"reparse({GRAPH_DEF}.node[1])", PARSED_MESSAGES),
]
