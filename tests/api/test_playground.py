import base64
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

from segmentd.core.registry import METHODS
from tests.browsers import Playground, upload
from tests.samples import CAT, CAT_PNG, PROMPTED, exif, halves, opened, post, saved
from tests.servers import environment, require

RED, BLUE = (200, 30, 30), (30, 30, 200)
HALVES = saved(halves(RED, BLUE))
LEFT, RIGHT = (0.2, 0.5), (0.8, 0.5)
WHITE, BLACK = (255, 255, 255, 255), (0, 0, 0, 255)
SEGMENT = re.compile("/v1/segment/")


@pytest.fixture
def playground(browser, client):
    with Playground(browser, client.base_url) as playground:
        playground.choose("kmeans")
        yield playground


def test_the_files_are_served_under_a_strict_policy_and_nothing_else_is(client):
    assert "default-src 'none'" in client.get("/").headers["content-security-policy"]
    assert client.get("/playground/absent.js").status_code == 404
    assert "/" not in client.get("/openapi.json").json()["paths"]


def test_each_method_has_its_whole_form_and_the_photo_is_uploaded_once(playground, client):
    page = playground.page
    for entry in client.get("/v1/methods").json()["methods"]:
        playground.choose(entry["name"])

        expect(page.locator("#settings")).to_contain_text(entry["summary"].replace("`", ""))
        names = page.locator(".field label").all_text_contents()
        assert sorted(names) == sorted(entry["parameters"]["properties"])
        expect(playground.error).to_be_hidden()
        expect(playground.status).to_have_text(
            "" if entry["name"] in PROMPTED else re.compile("seg")
        )

    assert len(playground.posts("/v1/images")) == 1
    assert len(playground.posts("/v1/segment/slic?")) == 1
    assert len(page.get_by_role("combobox", name="Method").locator("option").all()) == len(METHODS)


def test_the_result_follows_the_form_and_an_error_names_its_field(playground):
    page = playground.page
    page.get_by_role("slider", name="k", exact=True).press("ArrowLeft")
    expect(playground.status).to_contain_text("7 segments")

    playground.set("k", 0)
    expect(playground.error).to_contain_text("k: it must be a whole number")
    expect(page.get_by_role("textbox", name="k", exact=True)).to_have_attribute(
        "aria-invalid", "true"
    )
    expect(page.get_by_role("button", name="Download")).to_be_disabled()

    playground.press("k: auto")
    expect(page.locator(".findings")).to_contain_text("k_curve")
    playground.press("Reset")
    expect(playground.status).to_contain_text("8 segments")
    playground.open("two.png", HALVES)
    expect(page.locator(".warning")).to_be_visible()


def test_a_slow_reply_never_replaces_a_later_one(playground):
    page, held = playground.page, []
    page.route(SEGMENT, lambda route: held.append(route), times=1)
    playground.set("k", 3)
    playground.set("k", 5)
    expect(playground.status).to_contain_text("5 segments")

    held[0].fulfill(response=held[0].fetch())
    page.wait_for_timeout(300)

    expect(playground.status).to_contain_text("5 segments")
    assert json.loads(playground.download("job.json"))["config"]["k"] == 5


def test_the_views_show_the_result_and_a_click_picks_what_is_kept(playground):
    playground.open("two.png", HALVES)
    assert playground.shown(LEFT, RIGHT) == [(*RED, 255), (*BLUE, 255)]
    assert (255, 230, 0, 255) in playground.shown(*((x / 1000, 0.5) for x in range(410, 430)))
    playground.check("Labels")
    assert len({*playground.shown(LEFT, RIGHT), (*RED, 255), (*BLUE, 255)}) == 4
    playground.check("Mean colour")
    np.testing.assert_allclose(playground.shown(LEFT, RIGHT), [(*RED, 255), (*BLUE, 255)], atol=2)

    playground.check("Mask")
    before = playground.shown(LEFT, RIGHT)
    playground.click(*LEFT)
    playground.click(*RIGHT)
    left, right = playground.shown(LEFT, RIGHT)

    assert [right, left] == before
    assert {left, right} == {WHITE, BLACK}
    np.testing.assert_array_equal(
        opened(playground.download("mask.png")), halves(left[0], right[0])
    )
    playground.check("Cut-out")
    assert [pixel[3] for pixel in playground.shown(LEFT, RIGHT)] == [left[0], right[0]]
    playground.page.mouse.move(*playground.at(*LEFT))
    expect(playground.page.locator(".facts")).to_contain_text(re.compile("#c81e1e.*1,728 pixels"))


def test_labels_beyond_one_byte_reach_the_pointer_exactly(playground, client):
    playground.open("cat.png", CAT_PNG)
    playground.choose("slic")
    labels = opened(post(client, "slic").content)
    label = labels.max() - 30
    y, x = np.argwhere(labels == label).mean(0)

    playground.page.mouse.move(*playground.at((x + 0.5) / 451, (y + 0.5) / 300))

    assert label > 255
    expect(playground.page.locator(".facts b")).to_have_text(
        f"Segment {labels[round(y), round(x)]}"
    )


def test_every_output_downloads_under_the_photos_name(playground, client):
    playground.open("two.png", HALVES)
    playground.press("Download")
    outputs = set(post(client, "kmeans", HALVES, "job.json").json()["outputs"])
    assert set(playground.page.locator("#downloads code").all_text_contents()) == outputs
    for output in "overlay.png", "labels.npy", "coco.json", "cutout.png":
        expected = f"two.{output}", post(client, "kmeans", HALVES, output).content
        assert playground.save(re.compile(f"^{output}")) == expected


def test_rotated_photos_and_formats_unknown_to_browsers_show_upright(playground):
    image = halves(RED, BLUE, width=48)
    for name, content in (
        ("turned.jpg", saved(image, "JPEG", exif=exif(6), quality=95)),
        ("turned.webp", saved(image, "WEBP", exif=exif(6), lossless=True)),
        ("scan.tif", saved(np.rot90(image, -1), "TIFF")),
    ):
        playground.open(name, content)
        expect(playground.page.locator("#photo-caption")).to_contain_text(re.compile("64 . 48"))
        for view in "Photo", "Mean colour":
            playground.check(view)
            shown = playground.shown((0.5, 0.1), (0.5, 0.9))
            np.testing.assert_allclose(shown, [(*RED, 255), (*BLUE, 255)], atol=6)


def test_dropping_and_pasting_and_names_that_look_like_markup(playground, client):
    page, markup = playground.page, "<img src=x onerror=alert(1)>.png"
    first = playground.image_id()
    send = """([type, name, base64]) => {
        const data = new DataTransfer();
        data.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt())], name));
        const [Kind, key] = type === "drop" ? [DragEvent, "dataTransfer"] : [ClipboardEvent, "clipboardData"];
        document.body.dispatchEvent(new Kind(type, { [key]: data, bubbles: true }));
    }"""  # noqa: E501
    with page.expect_response(lambda reply: reply.request.method == "DELETE"):
        page.evaluate(send, ["drop", markup, base64.b64encode(CAT_PNG).decode()])
    expect(page.locator("#photo-caption")).to_contain_text(f"{markup} · 451")
    assert post(client, "slic", None, image_id=first).status_code == 404

    page.evaluate(send, ["paste", "<b>notes</b>", "dGV4dA=="])

    expect(page.locator("#photo-error")).to_contain_text(
        "<b>notes</b>: the content is not an image"
    )
    expect(page.locator("#photo-caption")).to_contain_text(markup)


def test_an_expired_upload_or_job_is_made_again(playground, client):
    page = playground.page
    playground.open("cat.png", CAT_PNG)
    playground.press("Compare two")
    playground.settle()
    client.delete(f"/v1/images/{playground.image_id()}").raise_for_status()
    uploads = len(playground.posts("/v1/images"))

    page.locator("#truth-file").set_input_files(upload("t.png", saved(CAT[..., 0] > 150)))

    expect(page.locator(".scores").filter(has_text="Covering")).to_have_count(2)
    assert len(playground.posts("/v1/images")) == uploads + 1
    page.route("**/mean.png", lambda route: route.fulfill(status=404), times=1)
    assert playground.download("mean.png") == post(client, "kmeans", output="mean.png").content


def test_a_busy_slow_or_absent_server(playground):
    page, busy = playground.page, {"Retry-After": "1"}
    page.route(SEGMENT, lambda route: route.fulfill(status=429, headers=busy), times=1)
    playground.set("k", 2)
    expect(playground.status).to_contain_text("2 segments")

    def time_out(route):
        route.fulfill(status=504, headers={"Location": route.fetch().headers["location"]})

    page.route(SEGMENT, time_out, times=1)
    playground.set("k", 3)
    expect(playground.status).to_contain_text("3 segments")

    page.route(SEGMENT, lambda route: route.abort(), times=1)
    playground.set("k", 4)
    expect(playground.error).to_contain_text("The server did not answer.")
    playground.press("Try again")
    expect(playground.status).to_contain_text("4 segments")


def test_two_methods_are_scored_side_by_side(playground, client):
    page, truth = playground.page, saved(CAT[..., 0] > 150)
    playground.open("cat.png", CAT_PNG)
    playground.press("Compare two")
    playground.choose("slic")
    playground.check("A · kmeans")
    playground.set("k", 3)

    page.locator("#truth-file").set_input_files(upload("t.png", truth))

    jobs = (
        post(client, method, output="job.json", files=[("truth", truth)], **fields).json()
        for method, fields in (("kmeans", {"k": 3}), ("slic", {}))
    )
    expected = [f"{job['metrics']['covering']:.3f}" for job in jobs]
    expect(page.locator("[title=covering] dd")).to_have_text(expected)
    first, second = (viewer.bounding_box() for viewer in page.locator(".viewer").all())
    assert first["y"] == second["y"]
    playground.press("Remove t.png")
    expect(page.locator(".scores")).to_have_count(0)


def test_marks_can_be_undone_and_made_by_keyboard(playground):
    page = playground.page
    playground.open("cat.png", CAT_PNG)
    playground.check("Click or draw")
    for key in "Enter", "2", *["Shift+ArrowRight"] * 2, "Enter":
        playground.viewer.press(key)
    expect(playground.status).to_contain_text("2 segments")
    playground.check("3")
    playground.drag((0.1, 0.1), (0.1, 0.9))
    expect(playground.status).to_contain_text("3 segments")

    labels = opened(playground.download("labels.png"))

    assert (labels[150, 225], labels[150, 317]) == (1, 2)
    assert (labels[32:268, 44:47] == 3).all()
    playground.viewer.press("Control+z")
    expect(playground.status).to_contain_text("2 segments")
    playground.press("Redo")
    expect(playground.status).to_contain_text("3 segments")
    playground.press("Clear")
    expect(playground.status).to_contain_text("8 segments")
    playground.press("Undo")
    playground.open("other.png", CAT_PNG)
    expect(playground.status).to_contain_text("8 segments")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()


@pytest.mark.parametrize("method", PROMPTED)
def test_clicks_or_a_box_select_an_object(playground, method):
    y, x = np.indices((120, 160))
    disc = np.hypot(x - 80, y - 60) < 30
    playground.choose(method)
    playground.open("disc.png", saved(np.where(disc[..., None], RED, BLUE).astype(np.uint8)))
    download = playground.page.get_by_role("button", name="Download")
    expect(download).to_be_disabled()

    def overlap():
        mask = opened(playground.download("mask.png")) > 0
        return (mask & disc).sum() / (mask | disc).sum()

    playground.click(0.5, 0.5)
    if METHODS[method].prompting == "labels":
        expect(download).to_be_disabled()
        playground.click(0.1, 0.1, button="right")
    assert overlap() > 0.9

    playground.press("Clear")
    expect(download).to_be_disabled()
    playground.check("Box")
    playground.drag((0.753, 0.854), (0.253, 0.154))
    assert overlap() > 0.9
    playground.press("Code")
    expect(playground.page.locator("#code pre")).to_contain_text("box=[40,18,121,103]")


def test_an_object_method_is_sent_any_mark_of_the_object_but_not_background_alone(
    playground, client
):
    page, catalogue = playground.page, client.get("/v1/methods").json()
    entry = catalogue["methods"][0] | {
        "name": "new",
        "url": "/v1/segment/new",
        "prompting": "object",
    }
    page.route("**/v1/methods", lambda route: route.fulfill(json={"methods": [entry]}))
    page.reload()
    playground.open("two.png", HALVES)

    def sent():
        playground.settle()
        body = playground.posts("/segment/new")[-1].post_data
        fields = re.findall(r'name="(points|box)"\s+(\S+)', body)
        return {name: json.loads(text) for name, text in fields}

    playground.click(0.9, 0.9, button="right")
    playground.settle()
    assert playground.posts("/segment/new") == []
    playground.press("Undo")
    playground.click(0.2, 0.3)
    assert sent() == {"points": [{"x": 12, "y": 19, "label": 1}]}
    playground.press("Undo")
    playground.check("Box")
    playground.drag((0.6, 0.6), (0.8, 0.8))
    playground.drag((0.3, 0.2), (1.1, -0.05))
    assert sent() == {"box": [19, 0, 64, 13]}
    for key in "Enter", "Shift+ArrowLeft", "ArrowDown", "Enter":
        playground.viewer.press(key)
    assert sent() == {"box": [25, 32, 33, 34]}


def test_with_a_key_the_copied_code_gives_the_same_result_and_holds_no_secret(
    browser, start, tmp_path
):
    require("curl")
    base, name = start(api_keys="s3cret").ready().client.base_url, """it's a "cat"; $HOME,é.png"""
    with Playground(browser, base, permissions=["clipboard-read", "clipboard-write"]) as playground:
        page = playground.page
        page.get_by_role("textbox", name="API key").fill("wrong")
        playground.press("Use this key")
        expect(page.locator("#key")).to_contain_text("did not accept")
        page.get_by_role("textbox", name="API key").fill("s3cret")
        playground.press("Use this key")
        playground.settle()
        page.reload()
        playground.choose("kmeans")
        playground.open(name, CAT_PNG)
        page.get_by_role("combobox", name="color_space").select_option("lab")
        playground.check("Click or draw")
        playground.drag((0.4, 0.4), (0.6, 0.6))
        playground.click(0.05, 0.05, button="right")
        expected = playground.download("overlay.png")
        playground.press("Code")
        (tmp_path / name).write_bytes(CAT_PNG)
        (tmp_path / "seeds.png").write_bytes(playground.save("Save seeds.png")[1])

        for language, program in ("curl", "sh"), ("Python", sys.executable):
            playground.check(language)
            playground.press("Copy")
            expect(page.get_by_role("button", name="Copied")).to_be_visible()
            code = page.evaluate("navigator.clipboard.readText()")
            env = environment(api_key="s3cret")
            subprocess.run([program, "-c", code], cwd=tmp_path, env=env, check=True)

            assert "s3cret" not in code
            assert (tmp_path / "overlay.png").read_bytes() == expected
            (tmp_path / "overlay.png").unlink()


def test_a_dark_phone(browser, client):
    phone = {"viewport": {"width": 340, "height": 700}, "has_touch": True, "color_scheme": "dark"}
    with Playground(browser, client.base_url, **phone) as playground:
        page = playground.page
        playground.choose("kmeans")
        playground.open("a-long-name-" * 9 + ".png", HALVES)
        page.get_by_text("Size, smoothing and clean-up").click()
        page.get_by_role("textbox", name="max_side").scroll_into_view_if_needed()

        expect(playground.viewer).to_be_in_viewport(ratio=0.99)
        page.touchscreen.tap(*playground.at(*LEFT))
        expect(page.locator(".facts")).to_contain_text("1,728 pixels")
        assert opened(page.screenshot())[400:].mean() < 70
        assert page.evaluate("document.documentElement.scrollWidth") == 340
        playground.press("Compare two")
        playground.settle()
        assert page.evaluate("document.documentElement.scrollWidth") == 340
