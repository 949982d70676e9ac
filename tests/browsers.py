"""Real Chromium, and the playground as a person uses it."""

import base64
import re

from playwright.sync_api import expect

from tests.samples import opened

expect.set_options(timeout=30_000)


def upload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


class Playground:
    def __init__(self, browser, base, **options):
        self.base, self.requests, self._faults = str(base), [], []
        self.page = page = browser.new_page(**options)
        self.status, self.error = page.locator(".status"), page.locator(".pane .error")
        self.viewer = page.locator(".viewer").first
        page.on("request", lambda request: self.requests.append(request))
        page.on("pageerror", lambda error: self._faults.append(error))
        page.on("console", self._note_policy_breach)
        page.goto(self.base)

    def _note_policy_breach(self, message):
        if re.search("Content.Security.Policy|Trusted", message.text):
            self._faults.append(message.text)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.context.close()
        assert self._faults == []
        assert all(request.url.startswith((self.base, "blob:")) for request in self.requests)

    def posts(self, path):
        return [each for each in self.requests if each.method == "POST" and path in each.url]

    def image_id(self):
        return re.search("[0-9a-f]{32}", self.posts("/v1/segment/")[-1].post_data)[0]

    def settle(self):
        expect(self.page.locator("#photo-caption")).to_contain_text("\N{MULTIPLICATION SIGN}")
        expect(self.page.locator(".pane[aria-busy=true]")).to_have_count(0)

    def open(self, name, content):
        self.page.locator("#photo-file").set_input_files(upload(name, content))
        self.settle()

    def choose(self, method):
        self.page.get_by_role("combobox", name="Method").select_option(method)
        self.settle()

    def set(self, name, value):
        field = self.page.get_by_role("textbox", name=name, exact=True)
        field.fill(str(value))
        field.press("Enter")

    def check(self, name):
        self.page.get_by_role("radio", name=name, exact=True).check()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def at(self, across, down):
        """The place on the screen at these shares of the picture."""
        box = self.viewer.bounding_box()
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def click(self, across, down, **options):
        self.page.mouse.click(*self.at(across, down), **options)

    def drag(self, start, end):
        mouse = self.page.mouse
        mouse.move(*self.at(*start))
        mouse.down()
        mouse.move(*self.at(*end), steps=3)
        mouse.up()

    def shown(self, *places):
        """The RGBA on the canvas at each of these shares of the picture."""
        self.settle()
        url = self.viewer.locator(".picture").evaluate("canvas => canvas.toDataURL()")
        pixels = opened(base64.b64decode(url.partition(",")[2]))
        height, width = pixels.shape[:2]
        return [tuple(pixels[int(y * height), int(x * width)].tolist()) for x, y in places]

    def save(self, button):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=button).click()
        return download.value.suggested_filename, download.value.path().read_bytes()

    def download(self, output):
        self.press("Download")
        _, content = self.save(re.compile(f"^{output}"))
        self.press("Close")
        return content
