"""Cost graph analyses in plain Python over upb's messages: an oracle, and the benchmarks' peer.

They assume a sound graph, and read each field once.
"""

import heapq
import re

SCALARS = (
    "name",
    "device",
    "id",
    "compute_cost",
    "compute_time",
    "memory_time",
    "temporary_memory_size",
    "persistent_memory_size",
    "host_temp_memory_size",
    "device_temp_memory_size",
    "device_persistent_memory_size",
    "is_final",
    "inaccurate",
)
NEXT_ITERATION = re.compile(r"(.*/)?NextIteration(_\d+)?")
READ_VARIABLE = re.compile(r"(.*/)?ReadVariableOp(_\d+)?")


class Links:
    """For each row: data inputs as (row, port), control inputs, and the Send of a Recv."""

    def __init__(self, graph):
        self.nodes = nodes = list(graph.node)
        self.names = names = [node.name for node in nodes]
        ids = [node.id for node in nodes]
        starts = [0]
        if len(set(ids)) < len(ids):
            starts = [row for row, name in enumerate(names) if name == "_SOURCE"]
        self.inputs, self.controls = [], []
        for start, end in zip(starts, [*starts[1:], len(nodes)], strict=True):
            row_of = dict(zip(ids[start:end], range(start, end), strict=True))
            for node in nodes[start:end]:
                self.inputs.append(
                    [
                        (row_of[source.preceding_node], source.preceding_port)
                        for source in node.input_info
                    ]
                )
                self.controls.append(
                    [row_of[source] for source in dict.fromkeys(node.control_input)]
                )
        self.back = {
            row
            for row, name in enumerate(names)
            if "NextIteration" in name and NEXT_ITERATION.fullmatch(name)
        }
        self.senders = {}
        if sends := [row for row, node in enumerate(nodes) if node.is_final]:
            by_name = {name: row for row, name in enumerate(names)}
            for row in sends:
                stem, number = names[row].rsplit("/_", 1)
                self.senders[by_name[f"{stem}/_{int(number) + 1}"]] = row

    def before(self):
        back = self.back
        lists = [
            [row for row, _ in inputs if row not in back] + controls
            for inputs, controls in zip(self.inputs, self.controls, strict=True)
        ]
        for recv, send in self.senders.items():
            lists[recv].append(send)
        return lists


def schedule(before):
    after, missing = [[] for _ in before], [len(sources) for sources in before]
    for row, sources in enumerate(before):
        for source in sources:
            after[source].append(row)
    ready, order = [row for row, count in enumerate(missing) if not count], []
    while ready:
        order.append(row := heapq.heappop(ready))
        for target in after[row]:
            missing[target] -= 1
            if not missing[target]:
                heapq.heappush(ready, target)
    return order


def critical_cost(graph):
    links = Links(graph)
    before = links.before()
    costs = [node.compute_cost for node in links.nodes]
    for row in schedule(before):
        if before[row]:
            costs[row] += max([costs[source] for source in before[row]])
    return max(costs, default=0)


def peaks(graph, trust_aliases=True):
    """Each device's peak and the node where it occurs, for a graph without loops."""
    links = Links(graph)
    order = schedule(links.before())
    devices = [node.device for node in links.nodes]
    outputs, buffers, in_use = {}, [], dict.fromkeys(devices, 0)
    for step, row in enumerate(order):
        node, inputs = links.nodes[row], [outputs[source] for source in links.inputs[row]]
        for buffer, _ in inputs:
            buffer[2] = step
        persistent = node.persistent_memory_size
        for port, output in enumerate(node.output_info):
            size, alias, dtype = output.size, output.alias_input_port, output.dtype
            if row in links.senders:
                size = outputs[links.inputs[links.senders[row]][0]][1]
            if dtype == 20:
                size = 0
            if len(inputs) == 1 and inputs[0][0][4] and READ_VARIABLE.fullmatch(links.names[row]):
                buffer, persistent = inputs[0][0], max(persistent - size, 0)
            elif trust_aliases and 0 <= alias < len(inputs):
                buffer = inputs[alias][0]
            else:
                kept = not inputs and (dtype == 20 or dtype > 100 or persistent >= max(size, 1))
                persistent = max(persistent - size, 0) if kept else persistent
                # Size, first step (None if persistent), last step, device, is a variable.
                buffers.append(
                    buffer := [0, None if kept else step, step, devices[row], dtype == 20]
                )
            buffer[0] = max(buffer[0], size)
            outputs[row, port] = buffer, size
        in_use[devices[row]] += persistent
    made, freed = [0] * len(order), [0] * len(order)
    for size, first, last, device, _ in buffers:
        if first is None:
            in_use[device] += size
        else:
            made[first] += size
            freed[last] += size
    highest = {}
    for step, row in enumerate(order):
        device = devices[row]
        now = in_use[device] + made[step] + links.nodes[row].temporary_memory_size
        in_use[device] += made[step] - freed[step]
        if device and (device not in highest or now > highest[device][0]):
            highest[device] = now, links.names[row]
    return highest


def tables(graph):
    """The three tables as dicts of columns, without those that only a RunMetadata fills."""
    links = Links(graph)
    nodes = {name: [getattr(node, name) for node in links.nodes] for name in SCALARS}
    outputs, first = [], []
    for row, node in enumerate(links.nodes):
        first.append(len(outputs))
        for port, output in enumerate(node.output_info):
            size, alias, shape = output.size, output.alias_input_port, output.shape
            size = size if size >= 0 else None
            alias = alias if 0 <= alias < len(links.inputs[row]) else None
            known = output.HasField("shape") and not shape.unknown_rank
            dims = [n if (n := dim.size) >= 0 else None for dim in shape.dim] if known else None
            outputs.append(
                (row, port, size, size if alias is None else 0, alias, output.dtype, dims)
            )
    for recv, send in links.senders.items():
        source, port = links.inputs[send][0]
        _, _, size, _, _, dtype, dims = outputs[first[source] + port]
        outputs[first[recv]] = (recv, 0, size, size, None, dtype, dims)
    edges = []
    for row, (inputs, controls) in enumerate(zip(links.inputs, links.controls, strict=True)):
        for slot, (source, port) in enumerate(inputs):
            kind = "loop" if source in links.back else "data"
            edges.append((source, row, port, slot, outputs[first[source] + port][2], kind))
        for source in controls:
            edges.append((source, row, None, None, 0, "control"))
        if row in links.senders:
            edges.append((links.senders[row], row, None, None, outputs[first[row]][2], "transfer"))

    def columns(names, rows):
        return dict(zip(names.split(), map(list, zip(*rows, strict=True)), strict=True))

    return (
        nodes,
        columns("source target source_port target_port bytes kind", edges),
        columns("node port size own_size alias_input_port dtype shape", outputs),
    )
