import numpy as np
import pytest
from sklearn.metrics import jaccard_score, rand_score

from tests.samples import CAT, CAT_PNG, npy, opened, post, refusal, saved

BRIGHT, REDDISH = CAT.mean(2) > 110, CAT[..., 0] > 150


def evaluate(client, labels, *truths, files=(), **fields):
    parts = [("labels", labels), *(("truth", ("t.png", truth)) for truth in truths), *files]
    return client.post("/v1/evaluate", files=parts, data=fields)


def test_a_job_and_evaluate_give_the_same_scores(client):
    truths = saved(BRIGHT), npy(REDDISH)
    response = post(client, "kmeans", k=3, files=[("truth", truth) for truth in truths])

    metrics = client.get(response.headers["location"]).json()["metrics"]

    labels = opened(response.content).ravel()
    expected = np.mean([rand_score(truth.ravel(), labels) for truth in (BRIGHT, REDDISH)])
    assert metrics["pri"] == pytest.approx(expected)
    again = evaluate(client, response.content, *truths, files=[("image", CAT_PNG)])
    assert again.json() == {"metrics": metrics, "warnings": []}


def test_ignore(client):
    trimap = BRIGHT * np.uint8(255)
    trimap[:100] = 128
    assert "ignore=128" in refusal(evaluate(client, saved(REDDISH), saved(trimap)), 422)
    assert "ignore=128" in refusal(post(client, "slic", files=[("truth", saved(trimap))]), 422)

    metrics = evaluate(client, saved(REDDISH), saved(trimap), ignore=128).json()["metrics"]

    assert metrics["iou"] == pytest.approx(
        jaccard_score(BRIGHT[100:].ravel(), REDDISH[100:].ravel())
    )


def test_a_size_mismatch_names_the_file_and_both_sizes(client):
    truth = saved(BRIGHT[:100])
    for response in (
        evaluate(client, saved(BRIGHT), truth),
        post(client, "slic", files=[("truth", ("t.png", truth))]),
    ):
        assert all(word in refusal(response, 422) for word in ("t.png", "451x100", "451x300"))


def test_a_truth_is_required(client):
    assert "truth" in refusal(evaluate(client, saved(BRIGHT)), 422)


@pytest.mark.parametrize("level", range(5))
def test_the_official_bsds500_example(client, data, level):
    bench, found, weights = data / "bsds500/bench", [], []
    for path in sorted((bench / "segs_png").glob(f"*_{level}.png")):
        truths = [t.read_bytes() for t in (bench / "truth").glob(path.stem.split("_")[0] + "_*")]
        found.append(evaluate(client, path.read_bytes(), *truths).json()["metrics"])
        weights.append(len(truths))
    _, pri, vi = np.loadtxt(bench / "test_5/eval_RI_VOI_thr.txt")[level]
    covering = np.loadtxt(bench / "test_5/eval_cover_th.txt")[level, 1]

    assert np.mean([m["pri"] for m in found]) == pytest.approx(pri, abs=5e-4)
    assert np.mean([m["vi"] for m in found]) == pytest.approx(vi, abs=5e-4)
    assert np.average([m["covering"] for m in found], weights=weights) == pytest.approx(
        covering, abs=5e-4
    )
