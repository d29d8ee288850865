"""The life of the process: its exit, other interpreters, a second import, and its memory."""

import importlib.util
import subprocess
import sys
import sysconfig
import textwrap

import pytest


def run(code, *options):
    command = [sys.executable, *options, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    # A free-threaded Python warns that it turns the GIL on.
    complaints = [line for line in done.stderr.splitlines() if "interpreter lock" not in line]
    assert (done.returncode, complaints) == (0, [])
    return done.stdout.split()


def test_daemon_threads_inside_calls_back_into_python_do_not_stop_the_exit():
    assert run("""
        import io, os, threading, time, tfcodec
        from tfcodec import NodeDef, VersionDef, json_format, text_format

        entered = threading.Semaphore(0)

        def stall(*_):
            entered.release()
            while True:
                time.sleep(0.001)

        class Slow:
            read = write = __index__ = __float__ = __bool__ = __iter__ = __eq__ = stall

        class SlowPath:
            __fspath__ = stall

        class SlowToFree(str):
            __del__ = stall

        class Linger:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)

        jobs = [
            lambda: NodeDef(input=Slow()),
            lambda: NodeDef().input.extend(Slow()),
            lambda: NodeDef().input.extend(SlowToFree() for _ in range(2)),
            lambda: Slow() in NodeDef(input=["a"]).input,
            lambda: NodeDef(input=["a"]).input[Slow()],
            lambda: NodeDef(input=["a"]).input.sort(key=stall),
            lambda: setattr(VersionDef(), "producer", Slow()),
            lambda: tfcodec.AttrValue(f=Slow()),
            lambda: NodeDef().SerializeToString(deterministic=Slow()),
            lambda: NodeDef.parse_delimited(Slow()),
            lambda: NodeDef().write_delimited(Slow()),
            lambda: text_format.MessageToString(NodeDef(), message_formatter=stall),
            lambda: json_format.ParseDict({"producer": Slow()}, VersionDef()),
            lambda: tfcodec.load(Slow()),
            lambda: tfcodec.load(SlowPath()),
            lambda: tfcodec.save(NodeDef(name="a"), Slow()),
            lambda: list(tfcodec.read_records(Slow())),
            lambda: tfcodec.write_records(io.BytesIO(), map(stall, "a")),
            lambda: tfcodec.CostGraph.load(Slow()),
        ]
        os.linger = Linger()
        for job in jobs:
            threading.Thread(target=job, daemon=True).start()
        print(all(entered.acquire(timeout=60) for _ in jobs))
    """) == ["True"]


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("node.input[0]", "IndexError"),
        ("node.name = 1", "TypeError"),
        ("type(node)(input=[1])", "TypeError"),
        ("node.CopyFrom(1)", "TypeError"),
        ("node.FromString(b'\\x0a')", "DecodeError"),
        ("node.FromString(b'\\x0a' * 300_001)", "DecodeError"),
        ("node.parse_delimited(file)", "DecodeError"),
        ("node.attr['a'].list.shape[0]", "IndexError"),
        ("self.parse_text('?', node)", "ParseError"),
        ("self.parse_json('?', node)", "ParseError"),
    ],
)
def test_an_error_in_a_finalizer_at_exit_can_be_caught(statement, error):
    assert run(f"""
        import io, os, tfcodec

        class Holder:
            parse_text = staticmethod(tfcodec.text_format.Parse)
            parse_json = staticmethod(tfcodec.json_format.Parse)

            def __del__(self, node=tfcodec.NodeDef(), file=io.BytesIO(b"\\x05a"), write=os.write):
                try:
                    {statement}
                except Exception as error:
                    write(1, type(error).__name__.encode())

        holder = Holder()
    """) == [error]


@pytest.mark.skipif(not importlib.util.find_spec("_testcapi"), reason="needs _testcapi")
def test_a_sub_interpreter_is_refused_and_the_main_one_still_works():
    assert run("""
        import _testcapi
        inner = '''if True:
            try:
                import tfcodec
            except ImportError as error:
                print("sub-interpreter" in str(error), flush=True)
        '''
        _testcapi.run_in_subinterp(inner)
        import tfcodec
        _testcapi.run_in_subinterp(inner)
        print(tfcodec.NodeDef(name="a").name)
    """) == ["True", "True", "a"]


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free threading")
def test_a_free_threaded_python_turns_the_gil_on_or_is_refused():
    code = """
        import sys
        try:
            import tfcodec
        except ImportError:
            print("refused")
        print(sys._is_gil_enabled())
    """
    assert run(code) == ["True"]
    assert run(code, "-Xgil=0") == ["refused", "False"]


@pytest.mark.parametrize("before", ["", "import tfcodec"])
def test_a_second_import_gives_the_same_classes(before):
    assert run(f"""
        import pickle, sys
        from unittest import mock
        {before}

        def check():
            import tfcodec
            from tfcodec import descriptor, json_format, text_format
            from tfcodec.core.framework import types_pb2

            for call, error in [
                (lambda: tfcodec.GraphDef.FromString(b"\\x0a"), tfcodec.DecodeError),
                (lambda: text_format.Parse("?", tfcodec.GraphDef()), text_format.ParseError),
                (lambda: json_format.Parse("?", tfcodec.GraphDef()), json_format.ParseError),
                (lambda: tfcodec.StructuredValue().to_python(), tfcodec.ConversionError),
            ]:
                try:
                    call()
                except error as caught:
                    assert type(pickle.loads(pickle.dumps(caught))) is error
            assert isinstance(tfcodec.NodeDef.DESCRIPTOR, descriptor.Descriptor)
            spec = tfcodec.StructuredValue(tensor_spec_value={{"dtype": 1}}).to_python()
            assert isinstance(spec, tfcodec.TensorSpec)
            return tfcodec, types_pb2.DataType

        with mock.patch.dict(sys.modules):
            first = check()
        print(check() == first)
    """) == ["True"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_little_address_space_is_reserved_and_freed_memory_is_given_back():
    reserved, peak, left = run("""
        def megabytes():
            return [int(pages) >> 8 for pages in open("/proc/self/statm").read().split()[:2]]

        start = megabytes()
        import tfcodec
        tfcodec.NodeDef(name="a")
        print(megabytes()[0] - start[0])
        graph = tfcodec.GraphDef.FromString(b"\\x0a\\x00" * 100_000)
        start = megabytes()
        for node in graph.node:
            node.name = "x" * 1000
        print(megabytes()[1] - start[1])
        del graph, node
        print(megabytes()[1] - start[1])
    """)
    assert int(reserved) < 100
    # Memory goes back in whole huge pages, and a few are still partly in use.
    assert int(peak) > 100 and int(left) < int(peak) / 10
