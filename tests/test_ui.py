import os
import shutil
import socket
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from unmask import Unmasker, UnmaskError
from unmask.cli import main
from unmask.io.images import read_mask, read_pixels, write_png
from unmask.ui.workbench import FILL, KEEP, Workbench


@pytest.fixture
def bench(tmp_path):
    methods = {name: lambda name=name: Unmasker.from_pretrained(method=name) for name in ("gan", "diffusion")}
    return Workbench(methods, tmp_path, tmp_path / "saved")


def test_an_uncorrected_mask_gives_what_sample_writes(bench, masked, tmp_path):
    write_png(tmp_path / "a.png", masked[0].pixels)
    opened = bench.open(tmp_path / "a.png")
    files = bench.unmask(opened, [], ["gan", "diffusion"], 2, 0)
    assert [file.stem for file in files] == ["gan", "diffusion-1", "diffusion-2", "mask"]
    assert main(["sample", f"input={tmp_path}/a.png", f"output={tmp_path}/out"]) == 0
    assert files[0].read_bytes() == (tmp_path / "out/images/a.png").read_bytes()
    assert [bench.save(opened, files).name for _ in range(2)] == ["a-1", "a-2"]


def test_a_large_photo_is_corrected_shrunk_and_filled_whole(bench, masked, tmp_path):
    large = cv2.resize(masked[0].pixels, (1800, 1800))
    write_png(tmp_path / "a.png", large)
    opened = bench.open(tmp_path / "a.png")
    layer, expected = np.zeros((*opened.shown().shape[:2], 4), np.uint8), opened.mask.copy()
    layer[:, :400], expected[:, :900] = (*KEEP, 255), False
    layer[560:600, 400:440], expected[1260:1350, 900:990] = (*FILL, 255), True
    result, mask = bench.unmask(opened, [layer], ["gan"], 1, 0)
    assert (read_mask(mask) != expected).sum() <= 4  # corners are rounded
    assert (read_pixels(result) == large)[~read_mask(mask)].all()
    with pytest.raises(UnmaskError, match="nothing to fill"):
        bench.unmask(opened, [np.full_like(layer, (*KEEP, 255))], ["gan"], 1, 0)


@pytest.fixture
def server(tmp_path):
    """`unmask ui`, under variables that would make a plain Gradio app public."""
    pytest.importorskip("gradio")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "tmp").mkdir()
    loose = {"GRADIO_SERVER_NAME": "127.0.0.2", "GRADIO_ANALYTICS_ENABLED": "True", "TMPDIR": str(tmp_path / "tmp")}
    command = [sys.executable, "-m", "unmask", "ui", f"port={port}", "browser=false", f"output={tmp_path}/saved"]
    with subprocess.Popen(command, env=os.environ | loose, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(line.split()[1] for line in process.stdout if line.startswith(f"Open http://127.0.0.1:{port}/"))
        finally:
            process.terminate()
    assert not list((tmp_path / "tmp").rglob("*.png")), "the photos were left behind"


def test_the_page_and_its_uploads_need_the_token(server):
    import httpx

    root, upload = server.partition("?")[0], {"files": ("a.png", b"a photo")}
    with httpx.Client(base_url=root, trust_env=False) as owner, httpx.Client(base_url=root, trust_env=False) as other:
        assert owner.get(server, follow_redirects=True).status_code == 200
        (path,) = owner.post("gradio_api/upload", files=upload).json()
        assert owner.get(f"gradio_api/file={path}").content == b"a photo"
        answers = [other.get(x) for x in ("", "?token=wrong", "config", f"gradio_api/file={path}")]
        answers += [other.post("gradio_api/upload", files=upload), other.post("gradio_api/queue/join")]
    assert [answer.status_code for answer in answers] == [401] * 6


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_drop_brush_compare_and_save_in_a_browser(server, masked, tmp_path):
    from playwright.sync_api import expect, sync_playwright

    photo, foreign = tmp_path / "Bob's <b>.png", []
    write_png(photo, masked[0].pixels)
    (tmp_path / "<i>cut.png").write_bytes(photo.read_bytes()[:500])
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 950})
        page.set_default_timeout(90_000)
        page.route(
            lambda url: not url.startswith(server.partition("?")[0]),
            lambda x: (foreign.append(x.request.url), x.abort()),
        )
        page.goto(server)
        status = page.locator("#status input, #status textarea")

        page.locator("#photo input[type=file]").set_input_files(tmp_path / "<i>cut.png")
        expect(page.get_by_text("cannot read")).to_be_visible()
        page.locator("#photo").get_by_label("Clear").click()
        page.locator("#photo input[type=file]").set_input_files(photo)
        expect(status).to_have_value("The mask is tinted. Brush pink to fill more, green to keep.")
        page.wait_for_timeout(3000)  # the canvas gives no sign of having drawn

        def unmask_and_save(pictures, number):
            page.get_by_role("button", name="Unmask").click()
            expect(page.locator("#results img")).to_have_count(pictures)
            page.get_by_role("button", name="Save", exact=True).last.click()
            page.wait_for_function(
                f"document.querySelector('#status :is(input, textarea)').value.endsWith('-{number}')"
            )
            return next((tmp_path / "saved").glob(f"*-{number}"))

        first = unmask_and_save(1, 1)
        page.locator("#mask").get_by_label("Brush", exact=True).click()
        box = page.locator("#mask canvas").first.bounding_box()
        page.mouse.move(box["x"] + box["width"] / 2 - 20, box["y"] + box["height"] / 2 - 70)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] / 2 + 20, box["y"] + box["height"] / 2 - 70, steps=4)
        page.mouse.up()
        page.get_by_label("diffusion", exact=True).check()
        second = unmask_and_save(3, 2)
        page.screenshot(path=tmp_path / "page.png")
        browser.close()

    assert foreign == []
    predicted, brushed = read_mask(first / "mask.png"), read_mask(second / "mask.png")
    assert (predicted == Unmasker.from_pretrained()(photo).mask).all()
    assert brushed[predicted].all() and brushed.sum() > predicted.sum() + 50
    assert (read_pixels(second / "diffusion-1.png") != read_pixels(second / "diffusion-2.png")).any()
    assert "guess" in Image.open(second / "gan.png").info["Disclaimer"]
