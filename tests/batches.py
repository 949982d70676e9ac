"""Short ways to send a batch and to read its files."""

import csv
import io
import json
import zipfile


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def send(client, config, image=None, truth=None, seeds=None, headers=None, **fields):
    """Each kind of file is a dict from name to content."""
    kinds = {"image": image, "truth": truth, "seeds": seeds}
    files = [(kind, file) for kind, named in kinds.items() for file in (named or {}).items()]
    data = {"config": json.dumps(config), **fields}
    return client.post("/v1/batches", files=files or None, data=data, headers=headers)


def rows(client, batch):
    text = client.get(batch["outputs"]["report.csv"]).content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


def results(client, batch, **query):
    response = client.get(batch["outputs"]["results.zip"], params=query).raise_for_status()
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        assert len(set(archive.namelist())) == len(archive.namelist())
        return {name: archive.read(name) for name in archive.namelist()}
