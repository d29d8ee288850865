import gc
import importlib

import pytest
from hypothesis import HealthCheck, Phase, settings

pytest.register_assert_rewrite("oracle")


def pytest_addoption(parser):
    parser.addoption(
        "--long",
        action="store_true",
        help="also run the tests marked long, and many more, unseeded, Hypothesis examples",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "long: needs seconds or gigabytes; runs only with --long")
    long = config.getoption("--long")
    settings.register_profile(
        "tfcodec",
        max_examples=2000 if long else 100,
        derandomize=not long,
        # Shrinking a failure takes minutes, so a quick run reports it as it was found.
        phases=[Phase.explicit, Phase.generate, *([Phase.shrink] if long else [])],
        report_multiple_bugs=False,
        database=None,
        deadline=None,
        print_blob=True,
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("tfcodec")


def pytest_collection_finish():
    # Tests that run the collector would otherwise go through every imported library each time.
    gc.freeze()


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("--long"):
        pytest.skip("needs --long")


@pytest.fixture(params=["tfcodec", "upb"])
def pb(request):
    """Each library in turn: a test that takes this proves that both behave as it says."""
    return importlib.import_module(request.param)
