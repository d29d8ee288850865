"""`control_flow.proto`"""

import corpus
import oracle
import tfcodec
import upb

WHILE = "nested_loops_0.WhileContextDef.pb"


def contexts(context):
    yield context
    for nested in context.nested_contexts:
        yield from contexts(getattr(nested, nested.WhichOneof("ctxt")))


def test_a_real_loop_is_read(pb):
    loop = corpus.parse(pb, WHILE)
    assert (loop.context_name, loop.parallel_iterations) == ("outer/while_context", 10)
    assert [nested.WhichOneof("ctxt") for nested in loop.nested_contexts] == ["cond_ctxt"] * 2
    assert len(loop.values_def.values) == 114


def test_a_real_branch_with_a_loop_in_it_is_read(pb):
    branch, loop = contexts(corpus.parse(pb, "nested_loops_0.CondContextDef.pb"))
    assert (branch.pred_name, branch.branch) == ("top_cond/pred_id:0", 1)
    assert branch.values_def.external_values == {"top_cond/pred_id:0": "top_cond/pred_id:0"}
    assert type(loop) is pb.WhileContextDef
    assert loop.loop_exit_names == ["top_cond/in_cond/Exit:0"]


def test_moving_a_loop_into_a_scope_gives_what_upb_gives():
    def scoped(pb):
        loop = corpus.parse(pb, WHILE)
        for context in contexts(loop):
            context.context_name = "scope/" + context.context_name
            values = context.values_def
            values.values[:] = ["scope/" + name for name in values.values]
            for name in list(values.external_values):
                values.external_values["scope/" + name] = values.external_values.pop(name)
        return loop

    assert oracle.to_upb(scoped(tfcodec)) == scoped(upb)


def test_the_loops_in_a_meta_graphs_collection_read_as_in_upb():
    meta_graph = corpus.parse(tfcodec, "nested_loops.MetaGraphDef.pb")
    loops = meta_graph.collection_def["while_context"].bytes_list.value
    assert loops
    for data in loops:
        theirs = upb.WhileContextDef.FromString(data)
        oracle.assert_same(tfcodec.WhileContextDef.FromString(data), theirs)
