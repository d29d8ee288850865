import numpy as np
import pytest

import corpus
import tfcodec
import value_cases as cases
from oracle import canonical
from tfcodec import RewriterConfig


def test_options_set_what_tensorflow_sets():
    for options, stored in zip(cases.OPTIMIZER_OPTIONS, cases.answers()["rewriter"], strict=True):
        config = RewriterConfig()
        config.set_options(**options)
        assert canonical(config).hex() == stored, options


def test_names_numbers_and_other_fields_are_set_and_read_back():
    config = RewriterConfig(optimizers=["old"], min_graph_nodes=3, loop_optimization="ON")
    config.set_options(
        remapping="AGGRESSIVE",
        constant_folding=RewriterConfig.OFF,
        debug_stripper=np.True_,
        memory_optimization="MANUAL",
        optimizers=["pruning"],
        auto_parallel={"num_replicas": 2},
        loop_optimization=None,
    )
    assert config.options() == {
        "remapping": "AGGRESSIVE",
        "constant_folding": False,
        "debug_stripper": True,
        "memory_optimization": "MANUAL",
        "optimizers": ["pruning"],
        "auto_parallel": tfcodec.AutoParallelOptions(num_replicas=2),
        "min_graph_nodes": 3,
    }


def test_auto_parallel_is_switched_by_a_boolean_and_keeps_its_replicas():
    config = RewriterConfig(auto_parallel={"num_replicas": 2})
    for enable in (True, np.False_):
        config.set_options(auto_parallel=enable)
        assert config.auto_parallel == tfcodec.AutoParallelOptions(enable=enable, num_replicas=2)


def test_options_rebuild_a_full_config_and_are_copies():
    config = corpus.parse(tfcodec, "full.RewriterConfig.pb")
    options, rebuilt = config.options(), RewriterConfig()
    rebuilt.set_options(**options)
    options["auto_parallel"].Clear()
    options["custom_optimizers"][0].Clear()
    assert rebuilt == config


@pytest.mark.parametrize(
    ("options", "error", "text"),
    [
        ({"constant_foldng": True}, ValueError, "did you mean 'constant_folding'"),
        ({"remapping": "agressive"}, ValueError, "did you mean 'AGGRESSIVE'"),
        ({"remapping": 17}, ValueError, "remapping: 17 is no Toggle"),
        ({"remapping": 1.0}, TypeError, "remapping: expected one of DEFAULT"),
        ({"memory_optimization": True}, TypeError, "memory_optimization"),
        ({"disable_model_pruning": RewriterConfig.OFF}, ValueError, "True or False"),
        ({"disable_model_pruning": "OFF"}, TypeError, "disable_model_pruning"),
        ({"optimizers": "pruning"}, TypeError, "expected a list"),
        ({"min_graph_nodes": 2**31}, ValueError, "min_graph_nodes"),
    ],
)
def test_a_refused_option_is_explained_and_changes_nothing(options, error, text):
    config = RewriterConfig(layout_optimizer="ON")
    with pytest.raises(error, match=text):
        config.set_options(layout_optimizer=False, **options)
    assert config == RewriterConfig(layout_optimizer="ON")


def test_options_reach_a_config_proto_through_unset_parents():
    config = tfcodec.ConfigProto()
    config.graph_options.rewrite_options.set_options(remapping=False)
    assert config == tfcodec.ConfigProto(graph_options={"rewrite_options": {"remapping": "OFF"}})


def test_custom_optimizers_take_plain_values_or_are_not_added():
    config = RewriterConfig()
    added = config.add_custom_optimizer("TensorRT", precision="FP16", batches=[1, 8], dynamic=True)
    with pytest.raises(TypeError):
        config.add_custom_optimizer("Bad", good=1, bad=object())
    parameters = {
        "precision": {"s": b"FP16"},
        "batches": {"list": {"i": [1, 8]}},
        "dynamic": {"b": True},
    }
    assert added is config.custom_optimizers[0]
    assert config == RewriterConfig(
        custom_optimizers=[{"name": "TensorRT", "parameter_map": parameters}]
    )


def test_a_custom_optimizer_may_have_a_parameter_called_name():
    added = tfcodec.RewriterConfig().add_custom_optimizer("X", name="y")
    assert (added.name, added.parameter_map["name"].s) == ("X", b"y")
