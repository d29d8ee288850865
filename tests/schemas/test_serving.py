"""The manual's `Predict` call, against a server on loopback that has Google's classes."""

import re
import subprocess
import sys
from pathlib import Path

import upb

PAGE = Path(__file__).parents[2] / "docs" / "serving.md"
# gRPC's threads and its handlers for a fork stay out of the process of the other tests.
SERVER = """
from concurrent.futures import ThreadPoolExecutor
import grpc, numpy, upb

Request = upb.message_type("tensorflow.serving.PredictRequest")
Response = upb.message_type("tensorflow.serving.PredictResponse")

def double(request, context):
    x = request.inputs["x"]
    values = numpy.frombuffer(x.tensor_content, "<f4") * 2
    y = {"dtype": x.dtype, "tensor_shape": x.tensor_shape, "float_val": values.tolist()}
    return Response(model_spec=request.model_spec, outputs={"y": y})

codec = Request.FromString, Response.SerializeToString
handler = grpc.unary_unary_rpc_method_handler(double, *codec)
service = upb.POOL.FindServiceByName("tensorflow.serving.PredictionService")
methods = {service.methods_by_name["Predict"].name: handler}
handlers = [grpc.method_handlers_generic_handler(service.full_name, methods)]
server = grpc.server(ThreadPoolExecutor(1), handlers)
port = server.add_insecure_port("127.0.0.1:0")
server.start()
"""


def test_the_manuals_client_gets_a_prediction(monkeypatch):
    recipe = re.search(r"(?s)```python\n(.*?)```", PAGE.read_text("utf-8"))[1]
    client, count = re.subn('"localhost:8500"', 'f"127.0.0.1:{port}"', recipe)
    assert count == 1
    monkeypatch.setenv("no_grpc_proxy", "127.0.0.1")
    check = "print(response.model_spec.name, y.tolist()); server.stop(0)"
    code = f"import sys; sys.path[:0] = {sys.path!r}\n{SERVER}\n{client}\n{check}"
    done = subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, check=True)
    assert done.stdout == b"my_model [[2.0, 4.0], [6.0, 8.0]]\n"


def test_the_manual_lists_every_method():
    page = PAGE.read_text("utf-8")
    for name in ("PredictionService", "ModelService", "SessionService"):
        (row,) = re.findall(rf"(?m)^\| `{name}` \|(.*?)\|", page)
        service = upb.POOL.FindServiceByName(f"tensorflow.serving.{name}")
        assert set(re.findall(r"\w+", row)) == set(service.methods_by_name)
