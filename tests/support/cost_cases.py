"""Small cost graphs for tests, and the real ones."""

from pathlib import Path

import corpus
import tfcodec

EXAMPLE = Path(__file__).parents[2] / "examples" / "mlp_2dev.CostGraphDef.pb"
WARM = EXAMPLE.with_name("convnet.RunMetadata.pb")
CPU, GPU = (f"/job:localhost/replica:0/task:0/device:{kind}:0" for kind in ("CPU", "GPU"))
HOSTILE = [
    "</script><script>document.title='broken'</script>",
    "<!--<script>",
    "<img src=x onerror=\"document.title='broken'\">",
    '<b>bold<b> &amp; <a href="x">link',
    "[bold red]markup[/] :smile: [/nothing]",
    "\x1b[2J\x1b]0;title\x07\x9b31m\r\n\x00",
    "\u202eright to left\u2028 $x^2$ %{label} {title} naïve 節",
    "__proto__",
]


def node(name, cost=0, inputs=(), outputs=(), after=(), **fields):
    """An input is a name or a (name, port); an output, a size or a (size, alias[, dtype])."""
    return name, inputs, outputs, after, {"compute_cost": cost, **fields}


def message(*nodes):
    """Ids are positions. An input that is a number is an id."""
    ids = {name: position for position, (name, *_) in enumerate(nodes)}
    result = tfcodec.CostGraphDef()
    for position, (name, inputs, outputs, after, fields) in enumerate(nodes):
        added = result.node.add(**{"name": name, "id": position, **fields})
        added.control_input.extend(ids.get(source, source) for source in after)
        for source in inputs:
            source, port = source if isinstance(source, tuple) else (source, 0)
            added.input_info.add(preceding_node=ids.get(source, source), preceding_port=port)
        for output in outputs:
            size, alias, dtype = (*output, 1)[:3] if isinstance(output, tuple) else (output, -1, 1)
            added.output_info.add(size=size, alias_input_port=alias, dtype=dtype)
    return result


def graph(*nodes):
    return tfcodec.CostGraph.load(message(*nodes))


def ran(name, start, length, label="", **fields):
    """An entry of a trace, in microseconds."""
    times = {"op_end_rel_micros": length, "all_end_rel_micros": length}
    return {
        "node_name": name,
        "all_start_micros": start,
        "timeline_label": label,
        **times,
        **fields,
    }


def stats(*entries, **lists):
    """A trace of these entries on one CPU, and of other lists by the name of their device."""
    lists = ({CPU: entries} if entries else {}) | lists
    return tfcodec.StepStats(
        dev_stats=[{"device": device, "node_stats": own} for device, own in lists.items()]
    )


def traced(nodes, *entries, **lists):
    run = tfcodec.RunMetadata(cost_graph=message(*nodes), step_stats=stats(*entries, **lists))
    return tfcodec.CostGraph.load(run)


def times(loaded, column="time"):
    """A column by name, for the nodes in which it is neither null nor zero."""
    pairs = zip(loaded.nodes.to_list("name"), loaded.nodes.to_list(column), strict=True)
    return {name: value for name, value in pairs if value}


def hostile():
    """A chain with a name and a device of each hostile kind."""
    return message(
        *(
            node(name, 100 + index, HOSTILE[index - 1 : index], [1000], device=name)
            for index, name in enumerate(HOSTILE)
        )
    )


def contents(name, kind="CostGraphDef"):
    if (name, kind) == ("mlp_2dev", "CostGraphDef"):
        return EXAMPLE.read_bytes()
    return corpus.read(f"{name}.{kind}.pb" + ".xz" * name.startswith("lstm"))


def real(name, kind="CostGraphDef"):
    return tfcodec.CostGraph.load(contents(name, kind))


def rows(table):
    columns = [table.to_list(name) for name in table.columns]
    return [dict(zip(table.columns, row, strict=True)) for row in zip(*columns, strict=True)]


def names(nodes):
    return [item.name for item in nodes]


def write_events(path, runs):
    """An event file with a run for each (tag, step, CostGraphDef or None)."""
    events = [tfcodec.Event(file_version="brain.Event:2")]
    for tag, step, cost_graph in runs:
        metadata = tfcodec.RunMetadata(cost_graph=cost_graph, step_stats={"dev_stats": [{}]})
        tagged = {"tag": tag, "run_metadata": metadata.SerializeToString()}
        events += [tfcodec.Event(step=step, tagged_run_metadata=tagged), tfcodec.Event(step=step)]
    tfcodec.write_records(path, events)
    return path
