"""`backscope lab`, used as a visitor uses it."""

import http.client
import subprocess
from urllib.parse import urlsplit

import numpy as np
import pytest
from browsing import (
    LAB,
    MARKUP,
    drag,
    drawn,
    enter,
    expect,
    overflows,
    settings_in,
    settled,
    spot,
    tabs,
)
from PIL import Image

import backscope as bs
from backscope import limits


@pytest.fixture
def visit(lab):
    with tabs() as opening:
        yield lambda query="", **size: settled(opening(lab + query, **size))


def setting(page, name):
    return settings_in(settled(page).url)[name]


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_label(f"Download {name}").click()
    assert download.value.suggested_filename == name
    return download.value.path()


def shows(page, network, which=1):
    curve = drawn(settled(page), "fit", "lines", which)
    return np.allclose(curve["ys"][0], network.predict(curve["xs"][0]), atol=1e-4)


def test_dragging_a_neuron_cures_the_first_run_in_this_tab_only(visit):
    other, page = visit(), visit()  # the browser slows all but the last tab
    expect(page.locator("#diagnosis")).to_contain_text("coalesced-neurons")
    expect(page.get_by_text("Drag a neuron")).to_be_in_viewport()
    page.get_by_text("Pin this run").click()
    frame = page.locator("[data-panel=start] .frame")
    drag(page, spot(page.get_by_label("Neuron 4's origin")), spot(frame, 0.73))
    drag(settled(page), spot(page.get_by_label("Neuron 3's origin")), spot(frame, 0.5))
    drag(settled(page), spot(page.get_by_label("Neuron 1's slope")), spot(frame, 0.1, -0.08))
    expect(settled(page).locator("#diagnosis")).to_contain_text("Healthy")

    run = bs.load(downloaded(page, "run.npz"))
    assert np.allclose(run.start.origins[2:], [2, 3], atol=0.05) and run.start.weights[1][0, 0] > 1
    assert shows(page, run.network) and shows(page, bs.example("stuck").network, which=2)
    assert shows(visit(f"?{urlsplit(page.url).query}"), run.network)
    other.reload()
    assert shows(other, bs.example("stuck").network)


def test_any_step_the_repair_and_the_downloads(visit):
    page, stuck = visit(), bs.example("stuck")
    enter(page, "#step", "12345")
    settled(page).click("#forward")
    expect(page.locator(".explanation")).to_contain_text(bs.explain(stuck, 12_346).blocks()[1])
    assert shows(page, stuck.at(12_346))

    page.click("#repair")
    expect(settled(page).locator("#diagnosis")).to_contain_text("Healthy")
    page.click("#python")
    expect(page.locator("dialog")).to_contain_text("Copied")
    made = {}
    exec(page.evaluate("navigator.clipboard.readText()"), made)
    assert made["run"].loss == bs.repair(stuck).run.loss
    page.keyboard.press("Escape")
    assert "Healthy" in downloaded(page, "run.html").read_text("utf-8")
    with Image.open(downloaded(page, "run.gif")) as film:
        assert film.n_frames > 20


def test_the_further_methods_have_fields(visit):
    page = visit("?formula=sin(2*x)&steps=500")
    expect(page.get_by_label("Its settings")).to_be_hidden()
    expect(page.locator("[name=l1]")).to_be_hidden()
    page.get_by_text("All settings").click()
    menus = {"optimizer": "adamw", "loss": "huber", "schedule": "cosine"}
    for name, choice in (menus | {"activation": "leaky-relu"}).items():
        settled(page).select_option(f"[name={name}]", choice)
    typed = {"activation_settings": "0.2", "dropout": "0.1", "layer_rates": "1, 0.5"}
    for name, text in typed.items():
        enter(settled(page), f"[name={name}]", text)
    shape, data = bs.mlp([1, 8, 1], activation=bs.leaky_relu(0.2)), bs.sample("sin(2*x)")
    run = bs.train(shape, data, steps=500, dropout=0.1, layer_rates=[1, 0.5], **menus)
    assert bs.load(downloaded(settled(page), "run.npz")).loss == run.loss


def test_formulas_shapes_and_drawing(visit):
    page = visit(width=390, height=844)
    page.get_by_label("Formula", exact=True).check()
    enter(page, "[name=formula]", "sin(2*x)")
    page.select_option("[name=activation]", "sine")
    settled(page).get_by_label("Add a layer").click()
    page.select_option("[name=optimizer]", "sgd")
    enter(settled(page), "[name=learning_rate]", "0.05")
    shape, data = bs.mlp([1, 8, 8, 1], activation="sine"), bs.sample("sin(2*x)")
    run = bs.train(shape, data, steps=5_000, optimizer="sgd", learning_rate=0.05)
    assert shows(page, run.network, which=0) and not overflows(page)

    address = page.url
    enter(page, "[name=formula]", MARKUP)
    expect(page.locator("#message")).to_contain_text(MARKUP)
    assert page.url == address and page.input_value("[name=formula]") == MARKUP
    assert shows(page, run.network, which=0)

    page.get_by_label("Draw", exact=True).check()
    pad = page.locator("#pad")
    pad.scroll_into_view_if_needed()
    drag(page, spot(pad, 0.01, 0.99), spot(pad, 0.5, 0.5), spot(pad, 0.99, 0.99))
    dots = drawn(settled(page), "fit", "dots")
    assert np.allclose(dots["y"], 2 - abs(dots["x"] - 2), atol=0.1)


def test_uploads(visit):
    page = visit()

    def upload(name, contents):
        page.set_input_files("#upload", {"name": name, "mimeType": "text/csv", "buffer": contents})

    page.get_by_label("File", exact=True).check()
    rows = "".join(f"{i},{i % 7},{abs(i - 20)}\n" for i in range(60))
    upload(f"{MARKUP[:30]}.csv", f"{MARKUP},day,load\n{rows}".encode())
    expect(page.locator("[data-panel=fit] .x-label")).to_have_text(MARKUP)
    expect(page.locator("#columns")).to_contain_text(f"{MARKUP[:30]}.csv")
    settled(page).locator("#columns").get_by_label("day", exact=True).uncheck()
    assert setting(page, "x") == "1"
    assert drawn(page, "fit", "dots")["y"].tolist() == [abs(i - 20) for i in range(60)]

    address = page.url
    for contents, message in (b"", "empty"), (b"1" * (limits.LAB_UPLOAD_BYTES + 1), "10 MB"):
        upload("bad.csv", contents)
        expect(page.locator("#message")).to_contain_text(message)
    page.click("#message button")
    page.evaluate(
        """() => {
          const chosen = new DataTransfer(), input = document.getElementById("upload");
          chosen.items.add(new File([new Uint8Array(114e6)], "huge.csv"));
          input.files = chosen.files;
          input.dispatchEvent(new Event("change", { bubbles: true }));
        }"""
    )
    expect(page.locator("#message")).to_contain_text("10 MB")
    assert page.url == address and not page.locator("img").count()


def test_a_bad_link_says_why_and_a_click_on_the_map_opens_a_run(visit):
    page = visit("?example=nothing", width=1920, height=1080)
    expect(page.locator("#message")).to_contain_text("no example 'nothing'")
    page.click("#map")
    frame = page.locator("[data-panel=basins] .frame")
    frame.wait_for()
    page.mouse.click(*spot(frame, 0.51, 0.74))
    biases = np.array(setting(page, "start").split(","), float)[4:8]
    assert np.allclose(biases, [-0.002, -0.5, -2, -3], atol=0.12)
    for _ in range(2):
        with page.expect_response("**/map"):
            page.click("#zoom-in")
        expect(page.locator("#zoom-in")).to_be_enabled()
    before = page.url
    page.mouse.click(*spot(frame, 0.99, 0.5))
    page.wait_for_url(lambda url: url != before)
    zoomed = np.array(setting(page, "start").split(","), float)[4:8]
    assert np.abs(zoomed - biases).max() == pytest.approx(0.5, abs=0.1)  # an eighth of the range


@pytest.mark.parametrize(
    ("headers", "status"),
    [({}, 200), ({"Origin": "http://other.test"}, 403), ({"Host": "other.test"}, 403)],
)
def test_only_its_own_page_is_answered(lab, headers, status):
    assert urlsplit(lab).hostname == "127.0.0.1"
    connection = http.client.HTTPConnection(urlsplit(lab).netloc)
    connection.request("POST", "/python", b'{"address": ""}', headers)
    answer = connection.getresponse()
    assert answer.status == status and (b"bs.train" in answer.read()) == (status == 200)
    connection.close()


def test_a_taken_port_gets_a_sentence(lab):
    second = subprocess.run([*LAB, str(urlsplit(lab).port)], capture_output=True, text=True)
    assert second.returncode == 2 and "Cannot listen on port" in second.stderr


def test_back_and_undo_take_back_one_whole_action_each(visit):
    page = visit()
    addresses, frame = [page.url], page.locator("[data-panel=start] .frame")
    for act in (
        lambda: drag(
            page, spot(page.get_by_label("Neuron 4's origin")), spot(frame, 0.9), spot(frame, 0.3)
        ),
        lambda: enter(page, "[name=learning_rate]", "0.0001"),
        lambda: page.click("#repair"),
        lambda: page.get_by_role("button", name="Reset").click(),
    ):
        act()
        assert settled(page).url not in addresses[-1:]
        addresses.append(page.url)
        enter(page, "#step", str(len(addresses)))  # looking at a step is no change
    assert addresses[-1] == addresses[0]
    for undo in page.go_back, lambda: page.keyboard.press("Control+z"), page.locator("#undo").click:
        addresses.pop()
        undo()
        page.wait_for_url(lambda url: url == addresses[-1])
        rate = settings_in(page.url).get("learning_rate", "0.01")
        expect(settled(page).locator("[name=learning_rate]")).to_have_value(f"{float(rate):g}")
    for _ in range(4):  # more often than there is anything to undo
        page.keyboard.press("Control+z")
    assert settled(page).url == addresses[0] and page.is_disabled("#undo")
    page.keyboard.press("Control+Shift+z")
    page.wait_for_url(lambda url: url == addresses[1])


def test_each_press_counts(visit):
    page = visit()
    enter(page, "#step", "5000")
    settled(page).click(".arithmetic h3")
    for _ in range(10):
        page.keyboard.press("ArrowRight")
    expect(settled(page).locator("#step")).to_have_value("5010")
    page.get_by_label("Add a neuron").focus()
    for _ in range(2):
        page.keyboard.press("Enter")
        settled(page)
    page.keyboard.press("Enter"), page.keyboard.press("Enter")
    assert setting(page, "hidden") == "8"
    page.click("#play")
    page.click("#step", click_count=3)
    page.keyboard.type("777", delay=120)
    page.keyboard.press("Enter")
    expect(page.locator(".explanation")).to_contain_text("Step 777 ")


def test_a_map_goes_when_its_run_does(visit):
    page = visit("?example=two-neurons")
    page.click("#map")
    frame = page.locator("[data-panel=basins] .frame")
    frame.click()
    assert setting(page, "start") and frame.is_visible()
    page.get_by_label("Preset").check()
    page.get_by_label("circle").check()
    expect(frame).to_be_hidden()
    box = settled(page).locator("[data-panel=fit] .frame").bounding_box()
    assert box["width"] == pytest.approx(box["height"], rel=0.05)


def test_a_files_form_shows_what_was_trained(visit):
    page = visit()
    rows = "".join(f"{i},note {i * i},{i / 2}\n" for i in range(99))
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": f"a,remark,b\n{rows}".encode()}
    page.set_input_files("#upload", file)
    remark, only = (page.get_by_label(name, exact=True) for name in ("remark", "a"))
    remark.click()
    expect(page.locator("#message")).to_contain_text("remark")
    expect(remark).not_to_be_checked()
    only.uncheck()
    expect(page.locator("#diagnosis")).to_contain_text("No input is ticked")
    expect(page.locator("[data-panel=fit]")).to_be_hidden()
    only.check()
    expect(settled(page).locator("#diagnosis")).to_contain_text("ealthy")


@pytest.mark.parametrize("size", [(1280, 720), (1366, 768), (1920, 1080)], ids=str)
def test_the_verdict_the_diagram_and_any_rows_numbers_share_a_screen(visit, size):
    page = visit("?example=xor", width=size[0], height=size[1])
    for part in "#diagnosis", "[data-panel=network]", ".arithmetic":
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    page.click("#project")
    enter(page, "#step", "3")
    page.get_by_label("Row to work through").select_option("row 2")
    words = page.locator(".explanation")
    expect(words).to_contain_text("for row 2, one of the batch. The input is 1 and 0")
    expect(words.locator("tr").last).to_be_in_viewport(ratio=1)
    assert words.evaluate("box => box.scrollHeight <= box.clientHeight + 1")
    assert drawn(page, "network", "labels", -2)["text"][:2].tolist() == ["1", "0"]
