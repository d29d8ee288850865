"""What xprof makes of a profile."""

import json

from xprof.convert.raw_to_tool_data import xspace_to_tool_data, xspace_to_tool_names


def xprof_answers(path):
    """Self times in microseconds by op, peaks by allocator, and the largest heap of a program."""
    xspace_to_tool_names([str(path)])  # Writes out the programs.

    def tool(name, **options):
        return json.loads(xspace_to_tool_data([str(path)], name, options)[0] or "{}")

    table = tool("framework_op_stats")[0]
    columns = [column["id"] for column in table["cols"]]
    cells = ([cell["v"] for cell in row["c"]] for row in table["rows"])
    ops = [dict(zip(columns, row, strict=True)) for row in cells]
    allocators = tool("memory_profile").get("memoryProfilePerAllocator", {})
    modules = [
        file.name.removesuffix(".hlo_proto.pb") for file in path.parent.glob("*.hlo_proto.pb")
    ]
    heaps = [tool("memory_viewer", module_name=module, memory_space="0") for module in modules]
    return {
        "self_us": {op["operation"]: op["total_self_time"] for op in ops if op["type"] != "IDLE"},
        "peaks": [
            int(a["profileSummary"]["peakStats"]["peakBytesInUse"]) for a in allocators.values()
        ],
        "heaps": {heap["moduleName"]: round(heap["peakHeapMib"] * 2**20) for heap in heaps if heap},
    }
