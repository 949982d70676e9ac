"""Upload once, segment many times."""

from typing import Annotated

from fastapi import APIRouter, File, Request

from segmentd.api.backend import backend_of
from segmentd.api.forms import UploadForm
from segmentd.api.problems import documented
from segmentd.api.replies import ImageReply
from segmentd.api.submissions import Submission
from segmentd.worker.janitor import erase

router = APIRouter(tags=["Images"])


@router.post(
    "/images",
    operation_id="upload_image",
    status_code=201,
    responses=documented(413, 415, 422, 503),
)
def upload_image(request: Request, form: Annotated[UploadForm, File()]) -> ImageReply:
    """Keep an image, to be named as `image_id` in later requests."""
    return ImageReply.of(Submission(request).upload(form.image))


@router.delete(
    "/images/{id}",
    operation_id="delete_image",
    status_code=204,
    responses=documented(404, 422, 503),
)
def delete_image(request: Request, id: str) -> None:
    """Erase an upload. Jobs that used it keep their own copy until they expire."""
    backend = backend_of(request)
    erase(backend.upload(id, request.state.owner).path, backend.ledger, backend.store)
