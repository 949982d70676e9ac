"""The OpenAPI document, as tools use it."""

import importlib
import io
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.batches import send
from tests.samples import CAT, CAT_PNG, clicks, finished, noise, opened, run, saved, submit

TOOLS = Path(sys.executable).parent


@pytest.fixture(scope="module")
def generated(server, tmp_path_factory):
    """Imports from a client that openapi-python-client made."""
    folder = tmp_path_factory.mktemp("generated")
    (folder / "openapi.json").write_bytes(server.client.get("/openapi.json").content)
    (folder / "config.yaml").write_text("post_hooks: []")
    options = "--path openapi.json --config config.yaml --meta none --output-path made"
    command = [TOOLS / "openapi-python-client", "generate", *options.split(), "--fail-on-warning"]
    subprocess.run(command, cwd=folder, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield lambda name: importlib.import_module(f"made.{name}")


def test_a_generated_client_uploads_waits_and_downloads(generated, server):
    client = generated("client").Client(str(server.client.base_url), timeout=300)
    models, expected = generated("models"), run(CAT, "kmeans", k=3).labels

    def call(operation, *path, **arguments):
        return generated(f"api.{operation}").sync(*path, client=client, **arguments)

    def file(content, name="cat.png"):
        return generated("types").File(io.BytesIO(content), name)

    image = call("images.upload_image", body=models.UploadForm(image=file(CAT_PNG)))
    config = '{"method": "kmeans", "k": 3}'
    form = models.JobForm(
        image_id=image.id, config=config, truth=[file(saved(expected.astype("u1")))]
    )
    job = call("jobs.submit_job", body=form, idempotency_key="generated")
    job = call("jobs.get_job", job.id, wait=120)
    assert (job.status, job.metrics["covering"]) == ("succeeded", 1)
    labels = call("jobs.get_output", job.id, models.GetOutputOutput("labels.png"))
    np.testing.assert_array_equal(opened(labels.payload.read()), expected)
    table = call("jobs.get_output", job.id, models.GetOutputOutput("segments.json"))
    assert table.payload.read().startswith(b"{")
    assert job.id in [each.id for each in call("jobs.list_jobs").jobs]
    assert "no job" in call("jobs.get_job", "0" * 32).detail

    at_once = call("segment.segment_kmeans", body=models.KMeansForm(image=file(CAT_PNG), k=3))
    np.testing.assert_array_equal(opened(at_once.payload.read()), expected)

    form = models.BatchForm(image=[file(CAT_PNG), file(CAT_PNG, "twin.png")], config=config)
    batch = call("batches.get_batch", call("batches.submit_batch", body=form).id, wait=120)
    assert batch.counts.succeeded == 2
    assert "twin.png" in call("batches.get_batch_report", batch.id)
    archive = zipfile.ZipFile(call("batches.get_batch_results", batch.id).payload)
    np.testing.assert_array_equal(opened(archive.read("twin.labels.png")), expected)


CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


def test_schemathesis_finds_no_server_error_and_no_departure_from_the_document(client):
    """Half its cases get real files and ids, or few would pass the first check."""
    photo, mask = saved(noise(12, 12, 3)), saved(noise(12, 12, levels=2))
    real = {"image": photo, "labels": mask, "truth": [mask], "config": '{"method": "slic"}'}
    real["points"] = clicks((1, 1, 1), (9, 9, 0))
    ids = {
        "images": client.post("/v1/images", files={"image": photo}).json()["id"],
        "jobs": finished(client, submit(client, photo, method="slic"))["id"],
        "batches": finished(client, send(client, {"method": "slic"}, {"a.png": photo}))["id"],
    }
    schema = schemathesis.openapi.from_url(f"{client.base_url}/openapi.json")
    operations = [result.ok() for result in schema.get_all_operations()]
    statuses = set()

    @settings(max_examples=10, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(data=st.data(), realistic=st.booleans())
    def probe(operation, data, realistic):
        case = data.draw(operation.as_strategy())
        if realistic and "id" in case.path_parameters:
            case.path_parameters["id"] = ids[case.path.split("/")[2]]
        if realistic and isinstance(case.body, dict):
            body = schema.raw_schema["paths"][case.path]["post"]["requestBody"]
            form = body["content"]["multipart/form-data"]["schema"]["$ref"].split("/")[-1]
            fields = schema.raw_schema["components"]["schemas"][form]["properties"]
            unfit = "image_id", "seeds", "box", "ignore", "object_color"
            case.body = {name: each for name, each in case.body.items() if name not in unfit}
            case.body |= {name: each for name, each in real.items() if name in fields}
        statuses.add(case.call_and_validate(checks=CHECKS, timeout=300).status_code)

    for operation in sorted(operations, key=lambda each: each.method.upper() == "DELETE"):
        probe(operation)

    assert {200, 201, 202, 204, 404, 422} <= statuses
    for batch in client.get("/v1/batches").json()["batches"]:
        client.delete(f"/v1/batches/{batch['id']}")
