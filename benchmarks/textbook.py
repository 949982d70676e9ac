"""The service that people write for themselves: FastAPI, stock RQ workers and scikit-image.

Run as a module, it is a worker. It loads scikit-image before forking, as RQ's manual advises.
"""

import io
import os

import numpy as np
from fastapi import FastAPI, Response, UploadFile
from PIL import Image
from redis import Redis
from rq import Queue, Worker
from skimage.segmentation import slic

app = FastAPI()
queue = Queue(connection=Redis.from_url(os.environ["REDIS_URL"], socket_timeout=60))


def superpixels(file: bytes) -> bytes:
    labels = slic(np.asarray(Image.open(io.BytesIO(file)).convert("RGB")), 400)
    png = io.BytesIO()
    Image.fromarray(labels.astype(np.uint16)).save(png, "PNG")
    return png.getvalue()


@app.post("/v1/segment/slic")
def segment(image: UploadFile) -> Response:
    job = queue.enqueue("benchmarks.textbook.superpixels", image.file.read())
    return Response(job.latest_result(timeout=50).return_value, media_type="image/png")


if __name__ == "__main__":
    from benchmarks import textbook

    warm_up = io.BytesIO()
    Image.effect_noise((64, 64), 50).save(warm_up, "JPEG")
    textbook.superpixels(warm_up.getvalue())
    Worker([queue]).work(logging_level="ERROR")
