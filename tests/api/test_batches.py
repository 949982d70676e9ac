import csv
import io
import json
import zipfile
from statistics import fmean

import numpy as np
import pytest

from segmentd.api.batches.summary import SCORES
from tests.batches import results, rows, send, zipped
from tests.samples import (
    CAT,
    CAT_PNG,
    PROMPTED,
    finished,
    opened,
    planted,
    post,
    refusal,
    run,
    saved,
    submit,
)
from tests.servers import figures, status_of, suspended, until

SCENES = [planted(3, seed, side=48) for seed in range(3)]
PHOTOS = [saved(rgb) for rgb, _ in SCENES]
TRUTHS = [saved(truth.astype(np.uint8) + 1) for _, truth in SCENES]
PHOTO, TRUTH, SLIC = PHOTOS[0], TRUTHS[0], {"method": "slic", "n_segments": 9}


def many(count):
    return {f"{index}.png": PHOTO for index in range(count)}


def test_a_grid_is_scored_like_single_requests_and_ranked(client):
    images = {f"scene{index}.png": photo for index, photo in enumerate(PHOTOS)}
    truths = {f"scene{index}.png": truth for index, truth in enumerate(TRUTHS)}
    truths["scene0_b.png"] = TRUTHS[1]

    response = send(client, [{"method": "kmeans", "k": [2, 3, 6]}, SLIC], images, truths)

    assert response.status_code == 202
    batch = finished(client, response)
    assert (batch["status"], batch["counts"]["succeeded"], batch["progress"]) == (
        "succeeded",
        12,
        1,
    )
    assert (batch["ranked_by"], batch["summary"][0]["label"]) == ("covering", "kmeans k=3")
    table = rows(client, batch)
    assert [(row["image"], row["config.k"]) for row in table] == [
        (name, k) for name in images for k in ("2", "3", "6", "")
    ]
    files = [("truth", TRUTH), ("truth", TRUTHS[1])]
    alone = post(client, "kmeans", PHOTO, "job.json", files, k=2).json()["metrics"]
    assert set(alone) == {*SCORES, "best_segment"}
    assert {name: float(table[0][name]) if table[0][name] else None for name in alone} == alone
    for entry in batch["summary"]:
        own = [row for row in table if row["config"] == entry["label"]]
        for name, mean in [("time_ms", entry["time_ms"]), *entry["metrics"].items()]:
            assert mean == pytest.approx(fmean(float(row[name]) for row in own if row[name]))
    by_vi = client.get(response.headers["location"], params={"rank_by": "vi"}).json()["summary"]
    assert [each["rank"] for each in by_vi] == [1, 2, 3, 4]
    assert by_vi == sorted(by_vi, key=lambda each: each["metrics"]["vi"])
    labels = results(client, batch)["1_kmeans_k=3/scene2.labels.png"]
    np.testing.assert_array_equal(opened(labels), run(SCENES[2][0], "kmeans", k=3).labels)


def test_a_zip_as_people_make_them(server, client):
    archive = zipped(
        {
            "set/": b"",
            "set/images/Cafe\u0301.PNG": PHOTOS[0],
            "set/truth/café.png": TRUTHS[0],
            "set/images/a/猫.JPG": saved(SCENES[1][0], "JPEG"),
            "set/images/b/猫.png": PHOTOS[2],
            "set/truth/b/猫.png": TRUTHS[2],
            "set/truth/a/猫-1.png": TRUTHS[1],
            "../../outside.png": PHOTOS[0],
            "set\\GT\\outside.png": TRUTHS[0],
            "__MACOSX/set/images/._Café.PNG": b"resource fork",
            "set/.DS_Store": b"\0",
            "set/images/Thumbs.db": b"\0",
            "set/notes.txt": b"Shot in May.",
        }
    )

    batch = finished(client, send(client, {"method": "kmeans", "k": 3}, {"set.zip": archive}))

    assert batch["warnings"] == ["Skipped, as they are no images: 'set/notes.txt'."]
    assert [float(row["covering"]) > 0.9 for row in rows(client, batch)] == [True] * 4
    assert list(results(client, batch)) == [
        "set/images/Cafe\u0301.labels.png",
        "set/images/a/猫.labels.png",
        "set/images/b/猫.labels.png",
        "outside.labels.png",
        "report.csv",
    ]
    assert not list(server.data_dir.parent.rglob("*outside*"))


def test_utf8_names_are_read_without_their_flag(client):
    archive = zipped({"XXXXXX.png": PHOTO}).replace(b"XXXXXX", "写真".encode())
    batch = finished(client, send(client, SLIC, {"mac.zip": archive}))
    assert rows(client, batch)[0]["image"] == "写真.png"


def test_names_stay_text_and_apart(client):
    names = ["=1+1.png", "@x;=2.png", "007", 'a,"b"\n.png', "cat.png", "CAT.jpg", "cat (2).png"]
    batch = finished(client, send(client, SLIC, {"all.zip": zipped(dict.fromkeys(names, PHOTO))}))

    assert [row["image"] for row in rows(client, batch)] == ["'" + n for n in names[:3]] + names[3:]
    assert [name.removesuffix(".labels.png") for name in results(client, batch)][3:7] == [
        "a,_b__",
        "cat",
        "CAT (2)",
        "cat (2) (2)",
    ]


def test_a_bad_image_fails_alone(client):
    damaged = zipped({"crc.png": PHOTO}, zipfile.ZIP_STORED).replace(b"IEND", b"IENX")
    images = {"text.png": b"text", "cut.png": CAT_PNG[:90_000], "empty.png": b"", "z.zip": damaged}
    images |= {"small.png": CAT_PNG, "good.png": PHOTO}
    truths = {f"{name}.png": TRUTH for name in ("text", "empty", "crc", "small", "good")}
    truths["cut.png"] = saved(CAT[..., 0] > 99)

    batch = finished(client, send(client, SLIC, images, truths))

    assert (batch["status"], batch["counts"]["failed"]) == ("succeeded", 5)
    causes = ["not an image", "truncated", "empty", "damaged", "same size", ""]
    for row, cause in zip(rows(client, batch), causes, strict=True):
        assert cause in row["error"]
    failed = client.get(batch["jobs"] + "&status=failed").json()["jobs"]
    assert [job["error"]["status"] for job in failed] == [415, 422, 422, 422, 422]
    files = results(client, batch)
    assert list(files) == ["good.labels.png", "report.csv", "missing.txt"]
    assert files["missing.txt"].count(b"\n") == 5
    assert send(client, SLIC, {"text.png": b"text"}).json()["status"] == "failed"


@pytest.mark.parametrize("method", ["kmeans", *PROMPTED])
def test_seeds_pair_by_stem_and_go_to_the_methods_that_take_them(client, method):
    strokes = np.zeros((48, 48), np.uint8)
    strokes[10:30, 2], strokes[10:30, 45] = 1, 2
    image_id = client.post("/v1/images", files={"image": ("up.png", PHOTO)}).json()["id"]
    seeds = {"s.zip": zipped({"up.png": saved(strokes)})}

    response = send(client, [{"method": method}, SLIC], seeds=seeds, image_id=image_id)
    client.delete(f"/v1/images/{image_id}")

    files = results(client, finished(client, response), output=["mask.png", "job.json"], segments=1)
    expected = run(SCENES[0][0], method, seeds=strokes.astype(np.int32)).labels == 1
    np.testing.assert_array_equal(opened(files[f"0_{method}/up.mask.png"]) > 0, expected)
    assert json.loads(files["1_slic_n_segments=9/up.job.json"])["segments"] == 9
    details = json.loads(files[f"0_{method}/up.job.json"])["details"]
    text = client.get(response.headers["location"] + "/report.csv").content.decode("utf-8-sig")
    found = [row["confidence"] for row in csv.DictReader(io.StringIO(text))]
    assert found == [str(details["confidence"]) if method == "cutout" else "", ""]


@pytest.mark.parametrize(
    ("changes", "status", "named"),
    [
        (
            {"truth": {"0.png": TRUTH, "x.png": TRUTH}},
            422,
            "of 'x.png'. truth: there is none for '1",
        ),
        ({"image": {"a/0.png": PHOTO, "b/0.png": PHOTO}, "truth": many(1)}, 422, "several images"),
        ({"seeds": many(2)}, 422, "slic takes no marks"),
        ({"image": None}, 422, "image: there is none"),
        ({"image": {"a.zip": zipped({".DS_Store": b""})}}, 422, "image: there is none"),
        ({"image": {"a.zip": zipped(many(1))[:-30]}}, 422, "'a.zip': this zip file is truncated"),
        ({"image": {"a.zip": zipped(many(1), zipfile.ZIP_BZIP2)}}, 422, "default settings"),
        ({"image_id": "0" * 32}, 404, "image_id"),
        ({"ignore": 128}, 422, "applies to `truth`"),
        ({"points": "[]"}, 422, "points: there is no such"),
        ({"config": {"method": "kmeans", "k": [2, 0]}}, 422, "config 1 (kmeans): k:"),
        ({"config": {"method": "kmeans", "k": []}}, 422, "list for k is empty"),
        ({"config": []}, 422, "list is empty"),
        ({"config": [SLIC, 3]}, 422, "JSON object"),
        ({"config": {name: [1] * 99 for name in "abcdefgh"}}, 413, "more than 1000 configs"),
        ({"config": [SLIC] * 1000, "image": many(11)}, 413, "11000 jobs"),
        *(({"config": {"method": name}}, 422, f"{name} needs a file") for name in PROMPTED),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_wrong_with_the_whole_is_refused_before_anything_runs(
    client, changes, status, named
):
    before = client.get("/v1/batches").json()["batches"]
    assert named in refusal(send(client, **{"config": SLIC, "image": many(2), **changes}), status)
    assert client.get("/v1/batches").json()["batches"] == before


def test_a_batch_holds_up_no_single_job_and_is_cancelled_retried_and_deleted(server, client):
    stored = figures(client)["segmentd_store_bytes"]
    with suspended(server.horse("bulk")):
        # Past the 1,000 files at which a form is usually cut off.
        large = send(client, SLIC, many(1100), headers={"idempotency-key": "large"})
        url = large.headers["location"]
        until(lambda: status_of(client, large) == "running")
        small, single = send(client, SLIC, many(5)), submit(client, PHOTO, **SLIC)

        assert single.json()["queue_position"] == 4
        assert figures(client)["segmentd_queue_depth bulk"] == 1099 + 5 + 1
        assert "still running" in refusal(client.get(f"{url}/results.zip"), 409)
        again = send(client, SLIC, many(1100), headers={"idempotency-key": "large"})
        assert again.json()["id"] == large.json()["id"]
        refusal(send(client, SLIC, many(1), headers={"idempotency-key": "large"}), 409)
        assert client.post(small.headers["location"] + "/cancel").json()["status"] == "canceled"
        canceled = client.post(f"{url}/cancel").json()

    assert (canceled["status"], canceled["counts"]["canceled"]) == ("canceled", 1100)
    assert [row["image"] for row in rows(client, canceled)] == list(many(1100))
    assert finished(client, single)["status"] == "succeeded"
    retried = client.post(small.headers["location"] + "/retry")
    assert retried.json()["expires_at"] is None
    batch = finished(client, retried)
    assert (batch["counts"]["succeeded"], batch["summary"][0]["succeeded"]) == (5, 5)
    job = client.get(batch["jobs"]).json()["jobs"][0]
    assert job == client.get(f"/v1/jobs/{job['id']}").json()
    assert job["expires_at"] == batch["expires_at"]
    assert "part of a batch" in refusal(client.delete(f"/v1/jobs/{job['id']}"), 409)

    for response in large, small, single:
        assert client.delete(response.headers["location"]).status_code == 204
        refusal(client.get(response.headers["location"]), 404)
    refusal(client.get(job["outputs"]["labels.png"]), 404)
    assert not list((server.data_dir / "store/batches").glob(batch["id"]))
    assert not server.redis().keys(f"*s/{batch['id']}*") + server.redis().keys(f"*s/{job['id']}")
    assert figures(client)["segmentd_store_bytes"] <= stored
