"""The page of `tfcodec cost --html`: as a document, and in Chromium where that is installed."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import sync_playwright

import tfcodec
from command import output, run
from cost_cases import EXAMPLE, HOSTILE, WARM, contents, hostile, message, node, ran, stats


def data_of(html):
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', html)[1])


def test_no_name_can_end_a_script_or_start_an_element():
    html = output("cost", "-", "--html", "-", stdin=hostile().SerializeToString()).decode()
    own = html.partition("<script>")[0]
    assert own.count("<script") == own.count("</script>") == 1
    assert not any(tag in own for tag in ("<img", "<b>", "<!--", "<a "))
    assert data_of(html)["names"][:5] == HOSTILE[:5]


def test_a_long_timeline_is_thinned_without_losing_a_spike():
    nodes = [
        node(f"n{row}", 1, temporary_memory_size={77: 900, 5001: 500}.get(row, 1))
        for row in range(9000)
    ]
    html = output("cost", "-", "--html", "-", stdin=message(*nodes).SerializeToString()).decode()
    (line,) = data_of(html)["memory"]["lines"]
    assert len(line["points"]) <= 1500
    assert [point for point in line["points"] if point[1] > 1] == [[77, 900, 77], [5001, 500, 5001]]


def test_without_plotly_the_error_names_the_extra():
    code = "import sys, tfcodec.cli; sys.modules['plotly'] = None; sys.exit(tfcodec.cli.main())"
    command = [sys.executable, "-c", code, "cost", EXAMPLE, "--html", "-"]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (process.returncode, process.stdout) == (2, "")
    assert "pip install plotly" in process.stderr


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def report(browser, tmp_path):
    """Opens the report of a graph, which must raise no error and request nothing."""
    page, trouble, path = browser.new_page(offline=True), [], tmp_path / "report.html"
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda entry: entry.type == "error" and trouble.append(entry.text))
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    def open_report(data):
        run("cost", "-", "--html", path, stdin=data)
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        return page

    yield open_report
    page.close()
    assert not trouble


def tiles(page):
    return page.evaluate("document.getElementById('scopes').data[0].labels")


def click(page, label):
    """Click the top edge of the first tile with this label."""
    box = page.evaluate(
        """label => [...document.querySelectorAll('#scopes .slice')]
            .find(slice => slice.__data__.data.data.label === label)
            .querySelector('.surface').getBoundingClientRect().toJSON()""",
        label,
    )
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + 6)
    page.locator("#trail button:disabled", has_text=label).wait_for()


def test_the_treemap_adds_up_and_zooms_in_and_out(report):
    page = report(EXAMPLE.read_bytes())

    def total():
        return sum(page.evaluate("document.getElementById('scopes').data[0].values"))

    assert page.locator("#path .bars .point").count() > 5
    assert page.locator("#memory .scatterlayer .js-line").count() == 2
    assert total() == 54_863
    click(page, "gradients")
    assert ("gradients", total()) == tfcodec.CostGraph.load(EXAMPLE).top(group="scope")[0][:2]
    page.locator("#trail button", has_text="all").click()
    assert total() == 54_863


def test_names_stay_text_on_the_page(report):
    page = report(hostile().SerializeToString())
    assert page.title() == "standard input: cost graph"
    assert page.locator("img, b, svg a, svg tspan[style*=bold]").count() == 0
    assert HOSTILE[0] in page.locator("td").all_text_contents()
    for chart in ("#scopes", "#path", "#memory"):
        assert "<b>bold<b> &amp; <a" in page.locator(chart).text_content()


def test_a_faulty_graph_gets_a_page_that_says_what_is_missing(report):
    page = report(message(node("a", after=["a"])).SerializeToString())
    assert "cycle" in page.locator(".warning").first.text_content()


def canvas(page, name):
    return float(page.locator("#timeline canvas").get_attribute(f"data-{name}"))


def point_at(page, share):
    """Move to this share of the critical path's row."""
    box = page.locator("#timeline canvas").bounding_box()
    page.mouse.move(box["x"] + share * box["width"], box["y"] + 42)


def test_the_timeline_names_what_is_pointed_at_and_zooms(report):
    page, graph = report(WARM.read_bytes()), tfcodec.CostGraph.load(WARM)
    top = graph.critical_path().costliest[0]
    index = graph.executions.to_list("node").index(top.row)
    point_at(page, (graph.executions.to_list("start")[index] + top.time / 2) / graph.step_time)
    assert f"on the critical path: {top.name} ({top.op})" in page.locator("#pointed").text_content()
    assert canvas(page, "span") == graph.step_time
    page.mouse.wheel(0, -500)
    page.wait_for_function("() => document.querySelector('#timeline canvas').dataset.span < 5e4")


def test_names_stay_text_in_the_timeline(report):
    trace = stats(**{HOSTILE[0]: [ran(HOSTILE[2], 1, 9, f"a = {HOSTILE[3]}()")]})
    page = report(trace.SerializeToString())
    point_at(page, 0.5)
    assert HOSTILE[2] in page.locator("#pointed").text_content()
    assert page.locator("img, b, a[href=x]").count() == 0


@pytest.mark.parametrize("count", [20_000, pytest.param(1_000_000, marks=pytest.mark.long)])
def test_a_frame_of_the_timeline_has_no_more_bars_than_pixels(report, count):
    entries = (
        ran(f"n{start % 50}", start, 1, f"a = Op(n{(start - 1) % 50})") for start in range(count)
    )
    page = report(stats(*entries).SerializeToString())
    assert 1000 < canvas(page, "bars") < 3000


@pytest.mark.long
def test_144000_nodes_draw_few_marks_and_still_zoom(report):
    page = report(contents("lstm1000_noopt"))
    for _ in range(2):
        assert page.locator("svg path").count() < 4000
        click(page, tiles(page)[1])
    assert page.locator("#trail button").count() == 3
