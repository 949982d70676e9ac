"""`segmentd run` against a real server, at times through a relay that misbehaves."""

import json
import os
import pty
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from segmentd.api.cli import main
from segmentd.api.client.results import JOURNAL
from tests.samples import CAT, clicks, halves, opened, post, saved
from tests.servers import SEGMENTD, environment, free_port, until

SMALL = saved(CAT[::4, ::4])
OTHER = saved(CAT[::5, ::5])
HALVES = saved(halves((200, 30, 30), (30, 30, 200)))


def write(name, content=SMALL):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)


def results(folder="out"):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != JOURNAL)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def run(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(arguments, url=client.base_url, key=None, exits=0):
        words = ["run", "-m", "kmeans", "-o", "out", "--url", str(url), *arguments.split()]
        done = CliRunner().invoke(
            main, words, env={"SEGMENTD_API_KEY": key}, catch_exceptions=False
        )
        assert done.exit_code == exits, done.output
        return done

    return run


@pytest.fixture
def relay(client):
    """Passes each request on. `relay.alter(request, forward)` gives (status, headers, body)."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            self.is_upload = b'name="image"' in body

            def forward():
                headers = {"content-type": self.headers.get("content-type", "")}
                reply = client.request(self.command, self.path, content=body, headers=headers)
                return reply.status_code, dict(reply.headers), reply.content

            if answer := relay.alter(self, forward):
                status, headers, content = answer
                with suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in (headers | {"content-length": len(content)}).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(content)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as relay:
        relay.url = f"http://127.0.0.1:{relay.server_port}"
        threading.Thread(target=relay.serve_forever, args=[0.01]).start()
        yield relay
        relay.shutdown()


def test_a_folder_gives_the_servers_outputs_under_the_inputs_names(run, client):
    write("in/a.png")
    write("in/deep/b.v2.PNG", OTHER)
    write("in/notes.txt")
    write("in/._a.png", b"a resource fork")

    run("in --set k=3 --output labels.png --output mean --output mask --segments 0,2")

    queries = {"labels.png": {}, "mean.png": {}, "mask.png": {"segments": "0,2"}}
    assert results() == {
        f"{name}.{output}": post(client, "kmeans", image, {"output": output, **query}, k=3).content
        for name, image in (("a", SMALL), ("deep/b.v2", OTHER))
        for output, query in queries.items()
    }


def test_only_results_of_the_same_image_and_settings_are_skipped(run):
    write("a.png")
    write("b.png")
    assert "2 made (" in run("a.png b.png").stderr
    written = Path("out/a.labels.png").stat().st_mtime_ns

    assert "2 skipped" in run("a.png b.png --set k=8").stderr  # The default.
    write("b.png", OTHER)
    assert "1 made again, 1 skipped" in run("a.png b.png").stderr
    assert Path("out/a.labels.png").stat().st_mtime_ns == written

    assert "2 made again" in run("a.png b.png --set k=2").stderr
    assert opened(results()["a.labels.png"]).max() == 1
    assert "2 made again" in run("a.png b.png").stderr
    assert "2 made again" in run("a.png b.png --force").stderr
    Path("out/a.labels.png").unlink()
    assert "1 made, 1 skipped" in run("a.png b.png").stderr


def test_a_crash_between_the_journal_and_the_file_leaves_the_old_result_out_of_date(run):
    write("a.png")
    run("a.png --set k=2")
    old = results()["a.labels.png"]
    run("a.png --set k=3")
    write("out/a.labels.png", old)
    with Path("out", JOURNAL).open("a") as journal:
        journal.write('\n{"format": 1, "na')

    assert "1 made again" in run("a.png --set k=3").stderr
    assert "1 skipped" in run("a.png --set k=3").stderr


def test_inputs_of_one_name_get_results_of_their_own(run):
    images = ["x/a.png", "x/a.jpg", "x/b.png", "y/b.png", "x/C.png", "x/c.png"]
    for width, name in enumerate(images, 10):
        write(name, saved(CAT[:10, :width]))

    run("x y x/b.png")

    widths = {name: opened(content).shape[1] for name, content in results().items()}
    assert sorted(widths.values()) == list(range(10, 16))
    named = "a.png.labels.png", "a.jpg.labels.png", "x/b.labels.png", "y/b.labels.png"
    assert [widths[name] for name in named] == [10, 11, 12, 13]


def test_files_that_a_run_cannot_make_again_are_left_alone(run):
    for name in "a.png", "b.png", "c.png":
        write(name)
    write("elsewhere/a.png", OTHER)
    run("a.png b.png")
    write("out/b.labels.png", b"retouched")
    write("out/c.labels.png", b"a stranger's")
    before = results()

    assert "1 skipped" in run("b.png").stderr
    said = run("elsewhere/a.png b.png c.png --set k=2", exits=1).stderr

    assert results() == before
    assert all(words in said for words in ("another image", "edited", "no record", "3 failed"))
    run("elsewhere/a.png b.png c.png --force")
    assert all(content != before[name] for name, content in results().items())


def test_no_input_is_overwritten_even_by_force(run):
    write("a.png")
    write("a.labels.png", OTHER)
    assert "overwrite the input" in run(". -o . --force", exits=1).stderr
    assert Path("a.labels.png").read_bytes() == OTHER


@pytest.mark.parametrize("out", [".", "inner"])
def test_results_are_not_taken_for_inputs(run, out):
    write("a.png")
    write("earlier/b.png")
    run(". -o earlier")
    run(f". -o {out}")
    assert run(f". -o {out}").stderr.startswith("2 skipped")


def test_scores_are_the_servers_and_outlast_a_skip(run, client):
    truths = [saved((CAT[::4, ::4, 0] // level).astype(np.uint8)) for level in (50, 70, 90)]
    for name in "a", "b", "c", "c_1":
        write(f"in/{name}.png")
    for name, truth in zip(("a_0", "a_1", "b"), truths, strict=True):
        write(f"truth/{name}.png", truth)
    write("truth/c_1.png", truths[2])
    run("in")

    first, again = run("in --truth truth"), run("in --truth truth")

    def covering(*files):
        parts = [("truth", file) for file in files]
        return post(client, "kmeans", SMALL, "job.json", parts).json()["metrics"]["covering"]

    a, b = covering(*truths[:2]), covering(truths[2])
    rows = [line.split() for line in first.stdout.splitlines()]
    assert rows[0][:2] == ["image", "covering"]
    assert {row[0]: row[1] for row in rows if row[0].endswith(".png")} == {
        "a.png": f"{a:.3f}",
        "b.png": f"{b:.3f}",
        "c_1.png": f"{b:.3f}",
    }
    assert rows[-1][:4] == ["mean", "of", "3", f"{(a + 2 * b) / 3:.3f}"]
    assert "in/c.png: --truth has no file" in first.stderr
    assert "4 skipped" in again.stderr
    assert again.stdout == first.stdout
    write("truth/b.png", truths[0])
    assert run("in --truth truth").stdout != first.stdout


def test_masks_among_the_photos_are_truths(run):
    write("in/a.png", HALVES)
    write("in/a_mask.png", saved(halves(255, 0)))

    done = run("in --truth in --point 3,3 --point 60,3,0")

    assert list(results()) == ["a.labels.png"]
    assert [line.split()[:2] for line in done.stdout.splitlines()][::2] == [
        ["image", "iou"],
        ["a.png", "1.000"],
    ]


def test_each_image_gets_its_own_seeds_or_marks(run):
    strokes = np.zeros((64, 64), np.uint8)
    strokes[:, 3], strokes[:, 60] = 3, 7
    for name in "a", "b", "unmarked":
        write(f"in/{name}.png", HALVES)
    write("seeds/a.png", saved(strokes))
    write("seeds/b.png", saved(strokes[:, ::-1]))
    write("marks/a.json", f'{{"points": {clicks((3, 3, 5), (60, 3, 2))}}}'.encode())
    write("marks/b.json", b"{")

    assert "unmarked.png: --seeds has no file" in run("in --seeds seeds", exits=1).stderr
    np.testing.assert_array_equal(opened(results()["a.labels.png"]), halves(3, 7))
    np.testing.assert_array_equal(opened(results()["b.labels.png"]), halves(7, 3))
    assert "b.json is not valid JSON" in run("in --marks marks", exits=1).stderr
    np.testing.assert_array_equal(opened(results()["a.labels.png"]), halves(5, 2))


def test_failures_and_warnings_are_listed_with_harmless_names(run):
    write("in/good.png", HALVES)
    write("in/\x1b[31m[bold]\n.png", b"text")
    write(os.fsdecode(b"in/caf\xe9.png"))
    Path("in/gone.png").symlink_to("nowhere")

    said = run("in", exits=1).stderr

    assert r"Failed in/\x1b[31m[bold]\n.png: image: the content is not an image" in said
    assert "Failed in/gone.png: No such file" in said
    assert "Warning in/good.png: " in said
    assert "2 made, 2 failed" in said
    assert "\x1b" not in said


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("-m kmean", "Did you mean kmeans?"),
        ("--set restart=2", "Did you mean restarts?"),
        ("--set k=0", "--set k: it must be a whole number"),
        ("--set ignore=128", "only with --truth"),
        ("--output overlay.jpg", "Did you mean overlay.png?"),
        ("--segments 1", "applies to --output mask.png"),
        ("-m slic --point 1,1", "takes no points"),
        ("--truth empty", "no file in empty is named after an image"),
        ("--url ftp://", "--url: it must be like"),
    ],
)
def test_a_bad_order_is_refused_once_and_before_any_work(run, arguments, words):
    write("a.png")
    Path("empty").mkdir()
    (line,) = run(f"a.png {arguments}", exits=1).stderr.splitlines()
    assert words in line
    assert not Path("out").exists()


def test_the_hints_for_no_server_and_for_another_program(run, relay):
    write("a.png")
    assert "segmentd serve" in run("a.png", f"127.0.0.1:{free_port()}", exits=1).stderr
    relay.alter = lambda *_: (200, {}, b"<html>")
    assert "not as segmentd does" in run("a.png", relay.url, exits=1).stderr


def test_the_key_comes_from_the_environment(run, relay):
    write("a.png")
    relay.alter = lambda request, forward: (
        forward() if request.headers["authorization"] == "Bearer right" else (401, {}, b"")
    )
    assert "needs a key" in run("a.png", relay.url, exits=1).stderr
    assert "does not accept the key" in run("a.png", relay.url, "wrong", exits=1).stderr
    run("a.png --output labels --output mean", relay.url, "right")


def test_a_busy_server_and_a_broken_connection_are_waited_out(run, relay, client):
    write("a.png")
    answers, times = [(429, {"Retry-After": 1}, b""), (503, {"Retry-After": 0}, b""), None], []

    def alter(request, forward):
        if request.is_upload:
            times.append(time.monotonic())
        return answers.pop(0) if request.is_upload and answers else forward()

    relay.alter = alter
    run("a.png", relay.url)

    assert len(times) == 4
    assert times[1] - times[0] >= 1
    assert results() == {"a.labels.png": post(client, "kmeans", SMALL).content}


def test_a_lasting_503_fails_and_says_that_the_old_result_remains(run, relay):
    write("a.png")
    run("a.png")
    full = 503, {"Retry-After": 0}, json.dumps({"detail": "The store is full."}).encode()
    relay.alter = lambda request, forward: full if request.is_upload else forward()
    said = run("a.png --set k=2", relay.url, exits=1).stderr
    assert "The store is full. What an earlier run made is still there." in said


def test_a_job_that_outlasts_its_request_is_followed_and_not_sent_again(run, relay, client):
    write("a.png")
    uploads = []

    def alter(request, forward):
        status, headers, body = forward()
        uploads.append(request.is_upload)
        return (504, headers, b"") if request.is_upload else (status, headers, body)

    relay.alter = alter
    run("a.png", relay.url)

    assert sum(uploads) == 1
    assert results() == {"a.labels.png": post(client, "kmeans", SMALL).content}


def test_several_requests_are_in_flight(run, relay):
    for name in "abcdef":
        write(f"in/{name}.png")
    together = threading.Barrier(3, timeout=20)

    def alter(request, forward):
        if request.is_upload:
            together.wait()
        return forward()

    relay.alter = alter
    assert "6 made" in run("in -j 3", relay.url).stderr


def test_a_terminal_shows_progress_and_an_interrupt_keeps_what_is_done(run, relay):
    write("in/a.png")
    write("in/b.png")
    uploads, released = [], threading.Event()

    def alter(request, forward):
        uploads.append(request.is_upload)
        return released.wait(30) and None if sum(uploads) == 2 else forward()

    relay.alter = alter
    screen, terminal = pty.openpty()
    command = [SEGMENTD, "run", "in", "-m", "kmeans", "-o", "out", "-j", "1", "--url", relay.url]
    command = ["env", "--default-signal=INT", "TERM=xterm", *command]  # Background jobs ignore it.
    with subprocess.Popen(command, stderr=terminal, env=environment()) as child:
        until(lambda: sum(uploads) == 2)
        child.send_signal(signal.SIGINT)
        assert child.wait(10) == 130
    released.set()
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as file, suppress(OSError):  # noqa: PTH123
        while chunk := file.read(4096):
            shown += chunk

    assert b"1/2" in shown
    assert b"1 not done" in shown
    assert list(results()) == ["a.labels.png"]
    assert "1 made, 1 skipped" in run("in").stderr


def test_the_client_loads_none_of_the_servers_libraries():
    code = "import sys, segmentd.api.cli, segmentd.api.client.batch; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "numpy", "fastapi", "redis"} & set(loaded)
