"""Which files of a folder or a zip are taken, by name. Their content then decides the format."""

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"}
    | {".avif", ".heic", ".heif", ".hif"}
)
MAP_SUFFIXES = IMAGE_SUFFIXES | {".npy"}
