"""The training split of BSDS500, and the command line that every training command shares."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from segmentd.core.arrays import Labels, Rgb
from segmentd.core.learned.files import MODELS

# These are in the GrabCut set too, on which the prompted methods are scored.
_IN_GRABCUT = {
    *(106024, 124084, 153077, 153093, 181079, 189080, 208001, 209070, 21077, 227092),
    *(24077, 271008, 304074, 326038, 37073, 376043, 388016, 65019, 69020, 86016),
}
HELD_OUT = set(map(str, _IN_GRABCUT))


@dataclass(frozen=True)
class Example:
    name: str
    rgb: Rgb
    truths: list[Labels]


def examples(data: Path, split: str = "train") -> list[Example]:
    folder, found = data / "bsds500" / split, []
    for path in sorted(folder.glob("images/*")):
        if path.stem not in HELD_OUT:
            files = sorted(folder.glob(f"truth/{path.stem}_*.png"))
            truths = [np.array(Image.open(file), np.int32) for file in files]
            found.append(Example(path.stem, np.array(Image.open(path).convert("RGB")), truths))
    return found


def command_line(model: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"python -m training.{model}", description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the data sets")
    parser.add_argument("--out", type=Path, default=MODELS / f"{model}.npz", help="the model file")
    return parser
