"""TensorFlow's protobuf messages, without TensorFlow or protobuf.

Every message, enum and enum value of package `tensorflow` is an attribute of this module:
`tfcodec.CostGraphDef`, `tfcodec.DataType`, `tfcodec.DT_FLOAT`. Each is made on first use.
"""

# Folders whose names start with an underscore, and `cli`, are written. The others are generated.

from tfcodec import _reimport
from tfcodec._messages import names as _names

_reimport.install()

# The public names besides the schema's, under the module that holds them. Each is imported on first
# use. `make generate` shows them to type checkers, in `_public.pyi`.
_PUBLIC = {
    "_columns.examples": ["scan_examples", "write_examples"],
    "_columns.messages": ["from_table", "to_table"],
    "_columns.scans": ["CostGraphScan", "Scan", "scan_cost_graphs", "scan_scalars"],
    "_columns.tables": ["Table"],
    "_cost.graph": ["CostGraph"],
    "_cost.records": [
        "CostGroup",
        "CostNode",
        "GraphFault",
        "LiveTensor",
        "MemoryPoint",
        "NodeChange",
        "NodeMove",
        "Rows",
    ],
    "_cost.results": ["CostDiff", "CriticalPath", "DevicePeak", "Faults", "PeakMemory", "Ranking"],
    "_errors": [
        "ConversionError",
        "CostGraphError",
        "DecodeError",
        "EncodeError",
        "Error",
        "MessageTypeError",
        "RecordError",
    ],
    "_files.records": ["read_records", "write_records"],
    "_files.whole": ["load", "save"],
    "_messages.google": ["from_google", "to_google"],
    "_messages.names": ["message_type"],
    "_native": ["Message"],
    "_profiles": ["read_profile"],
    "_values.attrs": ["AttrPlaceholder", "FunctionRef"],
    "_values.constants": ["Tensor"],
    "_values.control_flow": ["ControlFlowContext", "ControlFlowContexts", "control_flow_contexts"],
    "_values.dtypes": ["DType"],
    "_values.fused": ["TensorType", "fused_graphs"],
    "_values.shapes": ["TensorShape"],
    "_values.signatures": [
        "ConcreteFunction",
        "Signature",
        "SignatureTensor",
        "Signatures",
        "signatures",
    ],
    "_values.specs": [
        "BoundedTensorSpec",
        "DatasetSpec",
        "ExtensionTypeSpec",
        "IndexedSlicesSpec",
        "IteratorSpec",
        "OptionalSpec",
        "PerReplicaSpec",
        "RaggedTensorSpec",
        "RegisteredTypeSpec",
        "RowPartitionSpec",
        "SparseTensorSpec",
        "TensorArraySpec",
        "TensorSpec",
        "TypeSpec",
        "UnknownTypeSpec",
        "VariableSpec",
    ],
    "descriptor": ["descriptor"],
    "json_format": ["json_format"],
    "text_format": ["text_format"],
    "tsl.profiler.protobuf.xplane_pb2": ["XSpace"],
    "unknown_fields": ["unknown_fields"],
}

TYPE_CHECKING = False  # Importing `typing` would take longer than all the rest.
if TYPE_CHECKING:
    from tfcodec._all_pb2 import *  # noqa: F403
    from tfcodec._public import *  # noqa: F403

    __version__: str
else:
    _HOMES = {name: module for module, names in _PUBLIC.items() for name in names}

    def __getattr__(name: str) -> object:
        value = globals()[name] = _names.package_attribute(name, _HOMES)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_names.public_names(_HOMES)} - {"TYPE_CHECKING"})
