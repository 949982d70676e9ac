"""The options of `segmentd run`. The rest of the client loads only when it is run."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

_EXAMPLES = """\b
Examples:
  segmentd run photos/ --method regions --out results/
  segmentd run *.jpg -m kmeans --set k=5 --output mean.png -o results/
  segmentd run photos/ -m slic --truth truths/ -o results/
  segmentd run cat.jpg -m cutout --point 220,150 --output cutout.png -o .
  segmentd run photos/ -m random_walker --seeds strokes/ -o results/

If the server needs a key, put it in SEGMENTD_API_KEY.
"""
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)


def _fields(_context: Any, _option: Any, pairs: Sequence[str]) -> dict[str, str]:
    fields: dict[str, str] = {}
    for pair in pairs:
        name, _, value = (part.strip() for part in pair.partition("="))
        if not (name and value):
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE, as in k=5.")
        if fields.setdefault(name, value) != value:
            raise click.BadParameter(f"{name!r} is given twice.")
    return fields


def _numbers(text: str, counts: Sequence[int], shape: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if len(parts) not in counts or not all(part.isdecimal() for part in parts):
        raise click.BadParameter(f"{text!r} is not {shape}, in whole numbers from 0.")
    return [int(part) for part in parts]


def _points(_context: Any, _option: Any, texts: Sequence[str]) -> list[dict[str, int]]:
    rows = (_numbers(text, (2, 3), "X,Y or X,Y,LABEL") for text in texts)
    return [dict(zip(("x", "y", "label"), [*row, 1], strict=False)) for row in rows]


def _box(_context: Any, _option: Any, text: str | None) -> list[int] | None:
    return None if text is None else _numbers(text, (4,), "X0,Y0,X1,Y1")


@click.command(epilog=_EXAMPLES)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=_FILE_OR_FOLDER)
@click.option("-m", "--method", metavar="NAME", required=True, help="Such as regions or kmeans.")
@click.option(
    "-o",
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for results.",
)
@click.option(
    "--set",
    "fields",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_fields,
    help="A parameter, such as k=5. Repeatable.",
)
@click.option(
    "--output",
    "outputs",
    metavar="NAME",
    multiple=True,
    default=["labels.png"],
    help="Such as overlay.png, mask.png or coco.json. Repeatable.  [default: labels.png]",
)
@click.option("--segments", metavar="0,2", help="The labels that mask.png and cutout.png keep.")
@click.option("--label", type=click.IntRange(0), metavar="N", help="The label of probability.png.")
@click.option("--truth", type=_FOLDER, help="Masks or label maps, named after the images.")
@click.option(
    "--point",
    "points",
    metavar="X,Y[,LABEL]",
    multiple=True,
    callback=_points,
    help="A click; label 1, the object, if none is given. Repeatable.",
)
@click.option("--box", metavar="X0,Y0,X1,Y1", callback=_box, help="A box around the object.")
@click.option(
    "--seeds", type=_FILE_OR_FOLDER, help="Strokes: one file, or a folder named after the images."
)
@click.option("--marks", type=_FOLDER, help="JSON of `points` and `box`, named after the images.")
@click.option(
    "--url",
    metavar="URL",
    envvar="SEGMENTD_URL",
    default="http://127.0.0.1:8000",
    show_default=True,
    help="The server; also SEGMENTD_URL.",
)
@click.option(
    "-j",
    "--jobs",
    metavar="N",
    type=click.IntRange(1, 64),
    default=4,
    show_default=True,
    help="Requests in flight.",
)
@click.option("--force", is_flag=True, help="Make every result again, replacing what is there.")
def run(**options: Any) -> None:
    """Segment files or folders through a server.

    photo.jpg gives OUT/photo.labels.png. Results that are up to date are skipped, so a run that
    was interrupted can simply be started again.
    """
    from segmentd.api.client.batch import run_batch
    from segmentd.api.client.order import Order

    if not run_batch(Order(key=os.environ.get("SEGMENTD_API_KEY", "").strip(), **options)):
        raise SystemExit(1)
