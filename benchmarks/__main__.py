import argparse
import importlib
import os
import platform
from pathlib import Path

from benchmarks.photos import Photos

SUITES = (
    *("kmeans", "slic", "clustering", "superpixels", "regions", "walker", "cutout", "road"),
    *("outputs", "service", "client", "load", "stages", "wide"),
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks", description="Prints Markdown tables.")
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds bsds500/")
    parser.add_argument("--large", type=Path, required=True, help="a folder of large JPEG photos")
    parser.add_argument("--limit", type=int, default=100, help="photos at each size, at most")
    parser.add_argument("--only", nargs="+", choices=SUITES, default=SUITES)
    arguments = parser.parse_args()
    photos = Photos(arguments.data, arguments.large, arguments.limit)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for suite in arguments.only:
        importlib.import_module(f"benchmarks.{suite}").run(photos)


if __name__ == "__main__":
    main()
