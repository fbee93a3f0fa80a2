"""`unmask ui` itself, in Chromium."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from unmask.cli import main
from unmask.io.images import read_mask, read_pixels, write_png

SLOW = "repaint"  # minutes for one face


@contextmanager
def serving(folder, *arguments):
    """Under variables that would make a plain Gradio app public."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "tmp").mkdir()
    command = [sys.executable, "-m", "unmask", "ui", f"port={port}", "browser=false", f"output={folder}/saved"]
    loose = {"GRADIO_SERVER_NAME": "127.0.0.2", "GRADIO_ANALYTICS_ENABLED": "True"}
    environment = os.environ | loose | {"TMPDIR": str(folder / "tmp")}
    with subprocess.Popen([*command, *arguments], env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = next(x.split()[1] for x in process.stdout if x.startswith(f"Open http://127.0.0.1:{port}/"))
            yield SimpleNamespace(address=address, root=address.partition("?")[0], port=port, process=process)
        finally:
            process.terminate()
    assert process.returncode == 0 and not list((folder / "tmp").glob("unmask-ui-*")), "photos were left behind"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("ui"), f"methods=[gan,flat,{SLOW}]", "min_face=70") as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, server):
    with browser.new_context(viewport={"width": 1400, "height": 900}, has_touch=True) as context:
        page, addresses, errors = context.new_page(), [], []
        page.set_default_timeout(60_000)
        page.on("request", lambda request: addresses.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(server.address)
        expect(page.get_by_text("never evidence")).to_be_visible()
        yield page
    assert not errors and all(address.startswith(server.root) for address in addresses)


@pytest.fixture
def photos(tmp_path, masked):
    paths = [tmp_path / "Bob's <b> #1.png", tmp_path / "second.png"]
    for path, drawn in zip(paths, masked, strict=True):
        write_png(path, drawn.pixels)
    return paths


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def choose(page, path):
    page.locator("#file").set_input_files(path)
    expect(page.locator("#name")).to_have_text(path.name)


def brush(page, x, y):
    """A short stroke, this many CSS pixels from the middle of the pane."""
    box = page.locator("#canvas").bounding_box()
    page.mouse.move(x := box["x"] + box["width"] / 2 + x, y := box["y"] + box["height"] / 2 + y)
    page.mouse.down()
    page.mouse.move(x + 10, y)
    page.mouse.up()


def unmask(page):
    button(page, "Unmask").click()
    expect(page.locator("#status")).to_contain_text("Done. ")


def unmask_and_save(page):
    unmask(page)
    button(page, "Save all").click()
    expect(page.locator("#status")).to_contain_text("Saved in ")
    return page.locator("#status").text_content().removeprefix("Saved in ")


def call(client, endpoint, *data):
    event = client.post(f"gradio_api/call/{endpoint}", json={"data": data}).json()["event_id"]
    return json.loads(client.get(f"gradio_api/call/{endpoint}/{event}").text.rpartition("data: ")[2])[0]


def test_the_page_and_its_photos_need_the_token(server, photos):
    upload = {"files": ("a.png", photos[0].read_bytes())}
    with httpx.Client(base_url=server.root, trust_env=False, timeout=60) as client:
        assert client.get(server.address, follow_redirects=True).status_code == 200
        (path,) = client.post("gradio_api/upload", files=upload).json()
        photo = f"photos/{call(client, 'open', path, 'a.png')['result']['id']}/photo.png"
        assert client.get(photo).raise_for_status().headers["cache-control"] == "no-store"
        assert "only an uploaded file" in call(client, "open", str(photos[0]), "a.png")["error"]
        client.cookies.clear()
        answers = [client.get(x) for x in ("", "?token=wrong", "config", "settings", photo, f"gradio_api/file={path}")]
        answers += [client.post("gradio_api/upload", files=upload), client.post("gradio_api/queue/join")]
    assert [answer.status_code for answer in answers] == [401] * 8


def test_a_port_in_use_is_named(server, tmp_path):
    arguments = [f"port={server.port}", "methods=[flat]", "browser=false", f"output={tmp_path}"]
    second = subprocess.run([sys.executable, "-m", "unmask", "ui", *arguments], capture_output=True, text=True)
    assert second.returncode == 2 and f"port {server.port} cannot be used" in second.stderr


def test_compare_download_and_save_give_what_sample_writes(page, photos, tmp_path):
    choose(page, photos[0])
    folder = unmask_and_save(page)
    with page.expect_download() as download:
        button(page, "Download this one").click()
    assert download.value.suggested_filename.startswith("Bob's ") and download.value.suggested_filename.endswith(
        "#1-gan.png"
    )
    assert main(["sample", f"input={photos[0]}", f"output={tmp_path}/out"]) == 0
    expected = tmp_path / "out/images" / photos[0].name
    assert download.value.path().read_bytes() == expected.read_bytes()
    assert (read_pixels(f"{folder}/gan.png") == read_pixels(expected)).all()

    button(page, "100%").click()
    for position, shown in (("100", photos[0]), ("0", expected)):
        page.locator("#slider").fill(position)
        seen = Image.open(io.BytesIO(page.screenshot(clip=page.locator("#after").bounding_box()))).convert("RGB")
        errors = {
            x: np.abs(np.array(seen)[:256, :256] - read_pixels(x).astype(int)).mean() for x in (photos[0], expected)
        }
        assert min(errors, key=errors.get) == shown


def test_the_brush_and_the_eraser_land_where_they_are_drawn_and_clear_keeps_the_photo(page, photos):
    choose(page, photos[0])
    found = read_mask(f"{unmask_and_save(page)}/mask.png")
    button(page, "100%").click()
    brush(page, -100, -100)
    page.get_by_label("Eraser").check()
    y, x = np.argwhere(found).mean(0).astype(int).tolist()
    brush(page, x - 128, y - 128)
    expect(page.locator("#stale")).to_be_visible()
    corrected = read_mask(f"{unmask_and_save(page)}/mask.png")
    for change, centre in ((corrected & ~found, (28, 33)), (found & ~corrected, (y, x + 5))):
        assert np.argwhere(change).mean(0) == pytest.approx(centre, abs=1.5)
    button(page, "Clear strokes").click()
    assert (read_mask(f"{unmask_and_save(page)}/mask.png") == found).all()
    button(page, "Undo").click()
    expect(page.locator("#strokes > *")).to_have_count(2)


def test_a_new_photo_starts_clean_wherever_it_is_dropped(page, photos, tmp_path):
    choose(page, photos[0])
    brush(page, -200, -200)
    unmask(page)
    drop = """([name, bytes]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        document.getElementById("canvas").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        return ["unmask", "undo", "save", "download"].every((id) => document.getElementById(id).disabled);
    }"""
    assert page.evaluate(drop, [photos[1].name, list(photos[1].read_bytes())])
    folder = unmask_and_save(page)
    assert "second-" in folder and not read_mask(f"{folder}/mask.png")[:60].any()

    assert page.evaluate(drop, ["<i>cut.png", list(photos[1].read_bytes()[:500])])
    expect(page.locator("#status")).to_contain_text("cannot read <i>cut.png")
    expect(page.locator("#unmask:disabled, #save:disabled, #empty:visible, #draws:empty")).to_have_count(4)


def test_slow_work_shows_progress_and_stops_for_cancel_or_another_photo(page, photos):
    choose(page, photos[0])
    page.locator(f"[value={SLOW}]").check()
    for stop in (button(page, "Cancel").click, lambda: choose(page, photos[1])):
        button(page, "Unmask").click()
        expect(page.locator("#status")).to_contain_text(f"Drawing {SLOW}-1")
        stop()
    page.locator(f"[value={SLOW}]").uncheck()
    unmask(page)
    expect(page.locator("#draws label")).to_have_text(["gan"])


def test_on_a_phone_a_mask_left_on_is_marked_and_no_label_is_cut_or_covers_a_picture(page, masked, tmp_path):
    pixels = np.hstack([masked[1].pixels, np.full((256, 128, 3), 128, np.uint8)])
    pixels[64:192, 256:] = masked[0].pixels[::2, ::2]
    write_png(tmp_path / "pair.png", pixels)
    page.set_viewport_size({"width": 360, "height": 740})
    choose(page, tmp_path / "pair.png")
    unmask_and_save(page)
    expect(page.locator("#results").get_by_text("1 mask is still on (too small)")).to_be_visible()
    button(page, "Show").click()
    mark, pane = (page.locator(x).bounding_box() for x in ("#comparison .marks rect", "#comparison"))
    assert mark["width"] > 0.8 * pane["width"] and pane["x"] < mark["x"] < pane["x"] + 0.2 * pane["width"]
    assert page.evaluate(
        "[...document.querySelectorAll('html, label, button')].every((x) => x.scrollWidth <= x.clientWidth)"
    )
    assert [pane.inner_text().strip() for pane in page.locator(".pane").all()] == ["", ""]


def test_the_page_says_when_the_server_has_gone(browser, photos, tmp_path):
    with browser.new_context() as context, serving(tmp_path, f"methods=[{SLOW}]") as server:
        page = context.new_page()
        page.goto(server.address)
        expect(page.get_by_text("never evidence")).to_be_visible()
        choose(page, photos[0])
        button(page, "Unmask").click()
        expect(page.locator("#status")).to_contain_text("Drawing")
        server.process.terminate()
        expect(page.get_by_text("The server has gone")).to_be_visible()
        expect(button(page, "Unmask")).to_be_disabled()
        server.process.wait(60)
