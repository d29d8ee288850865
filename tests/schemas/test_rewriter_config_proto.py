"""`rewriter_config.proto`"""

import corpus
import oracle
import tfcodec
import upb


def test_a_real_config_is_read(pb):
    config = corpus.parse(pb, "full.RewriterConfig.pb")
    assert config.constant_folding == pb.RewriterConfig.AGGRESSIVE
    assert config.MemOptType.Name(config.memory_optimization) == "RECOMPUTATION_HEURISTICS"
    assert config.auto_parallel == pb.AutoParallelOptions(enable=True, num_replicas=2)
    assert config.scoped_allocator_opts == pb.ScopedAllocatorOptions(enable_op=["CollectiveReduce"])
    assert config.min_graph_nodes == -1
    assert config.optimizers == ["pruning", "constfold", "layout"]
    parameters = config.custom_optimizers[0].parameter_map
    assert parameters["max_workspace_size_bytes"].i == 2**32
    assert parameters["cached_engine_batches"].list.i == [1, 8, 32]
    assert parameters["use_calibration"].WhichOneof("value") == "b"


def test_a_session_is_configured_as_in_upb():
    def configured(pb):
        config = pb.ConfigProto()
        rewrites = config.graph_options.rewrite_options
        rewrites.layout_optimizer = pb.RewriterConfig.OFF
        rewrites.memory_optimization = "MANUAL"
        rewrites.auto_parallel.enable = True
        rewrites.scoped_allocator_opts.enable_op.append("CollectiveReduce")
        rewrites.custom_optimizers.add(name="Mine").parameter_map["precision"].s = b"FP16"
        return config

    oracle.assert_same(configured(tfcodec), configured(upb))
    assert configured(tfcodec).SerializeToString() == configured(upb).SerializeToString()


def test_overrides_merge_into_a_real_config_as_in_upb():
    def merged(pb):
        config = corpus.parse(pb, "full.ConfigProto.pb")
        overrides = pb.RewriterConfig(remapping="OFF", auto_parallel={"num_replicas": 8})
        config.graph_options.rewrite_options.MergeFrom(overrides)
        return config

    assert oracle.to_upb(merged(tfcodec)) == merged(upb)


def test_a_toggle_from_a_newer_release_is_kept(pb):
    config = pb.RewriterConfig.FromString(b"\x08\x63")
    config.disable_model_pruning = True
    assert config.layout_optimizer == 99
    assert config.SerializeToString() == b"\x08\x63\x10\x01"
