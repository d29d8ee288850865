"""TensorBoard's data server, run on a log directory with sampling off."""

import contextlib
import subprocess
import tempfile
import time
from pathlib import Path

import tensorboard_data_server


@contextlib.contextmanager
def loaded(logdir):
    """Gives the server's address on this machine, once it has read everything."""
    with tempfile.TemporaryDirectory() as folder:
        port = Path(folder, "port")
        options = ["--host=127.0.0.1", "--port=0", f"--port-file={port}", "--reload=once"]
        options += ["--samples-per-plugin=scalars=all", "--checksum", "--verbose"]
        command = [tensorboard_data_server.server_binary(), f"--logdir={logdir}", *options]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                assert any("Finished load cycle" in line for line in server.stderr)
                while not (port.exists() and port.read_text().endswith("\n")):
                    time.sleep(0.001)
                yield f"127.0.0.1:{int(port.read_text())}"
            finally:
                server.kill()


def scalars(logdir):
    """(run, tag, step, wall time, value) of all that it serves, sorted."""
    import grpc
    from tensorboard.context import RequestContext
    from tensorboard.data import grpc_provider

    options = [("grpc.enable_http_proxy", 0)]
    with loaded(logdir) as address, grpc.insecure_channel(address, options) as channel:
        provider = grpc_provider.GrpcDataProvider(address, grpc_provider.make_stub(channel))
        runs = provider.read_scalars(
            RequestContext(), experiment_id="", plugin_name="scalars", downsample=2**30
        )
    return sorted(
        (run, tag, point.step, point.wall_time, point.value)
        for run, tags in runs.items()
        for tag, points in tags.items()
        for point in points
    )
