import csv
import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from segmentd.core.errors import InputError, TooLargeError, UnsupportedFormatError
from segmentd.core.reading import header
from segmentd.core.reading.photo import read_picture
from tests.samples import CAT, NO_LIMIT, exif, halves, noise, opened, saved

SMALL = np.ascontiguousarray(CAT[60:160, 100:250])
DEEP = SMALL.astype(np.uint16) * 257
FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF"]


def read(content):
    return read_picture(content, NO_LIMIT)


def error(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


def tiff(samples, **options):
    file = io.BytesIO()
    options.setdefault("photometric", "rgb" if samples.ndim == 3 else "minisblack")
    tifffile.imwrite(file, samples, **options)
    return file.getvalue()


@pytest.mark.parametrize("format", FORMATS)
def test_each_format(format):
    assert error(read(saved(SMALL, format)).rgb, SMALL) < (1 if format in ("PNG", "BMP") else 5)


@pytest.mark.parametrize("mode", ["L", "CMYK", "RGB"])
def test_progressive_jpeg_in_each_colour_model(mode):
    image = Image.fromarray(SMALL).convert(mode)
    file = saved(image, "JPEG", quality=95, progressive=True)
    assert error(read(file).rgb, np.array(image.convert("RGB"))) < 3


@pytest.mark.parametrize("orientation", range(9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "deep TIFF"])
def test_pictures_and_headers_are_upright(format, orientation):
    tagged = Image.open(io.BytesIO(saved(SMALL, exif=exif(orientation))))
    upright = np.array(ImageOps.exif_transpose(tagged))
    if format == "deep TIFF":
        file = tiff(DEEP, extratags=[(274, "H", 1, orientation)])
    else:
        file = saved(SMALL, format, exif=exif(orientation).tobytes())

    found = header.read_header(io.BytesIO(file), "image", NO_LIMIT)

    assert (found.height, found.width) == upright.shape[:2]
    assert error(read(file).rgb, upright) < 5


@pytest.mark.parametrize(
    "file",
    [
        imagecodecs.png_encode(DEEP),
        tiff(DEEP, compression="lzw", predictor=True),
        tiff(DEEP, byteorder=">", tile=(32, 32), bigtiff=True),
        tiff(np.moveaxis(DEEP, 2, 0), planarconfig="separate"),
        tiff(SMALL / np.float32(255)),
        tiff(SMALL.astype(np.float64)),
        tiff(SMALL.astype(np.int32)),
    ],
    ids=range(7),
)
def test_deep_forms_of_a_photo_give_the_same_pixels(file):
    picture = read(bytes(file))
    np.testing.assert_array_equal(picture.rgb, SMALL)
    assert not picture.warnings


@pytest.mark.parametrize(
    "samples",
    [
        SMALL.astype(np.uint16) + 30_000,
        SMALL[..., 0].astype(np.uint16) * 4,
        SMALL[..., 0].astype(np.int16) - 1000,
        SMALL * np.float32(1e-6),
        SMALL[..., 0] * 1e30,
    ],
    ids=range(5),
)
def test_a_small_part_of_the_range_keeps_its_contrast(samples):
    picture = read(tiff(samples))

    seen = picture.rgb if samples.ndim == 3 else picture.rgb[..., 0]
    assert (seen.min(), seen.max()) == (0, 255)
    assert np.corrcoef(seen.ravel(), samples.ravel())[0, 1] > 0.999
    assert "stretched" in picture.warnings[0]


def test_a_hot_pixel_does_not_crush_the_rest():
    samples = halves(1000, 1100, dtype=np.uint16)
    samples[0, 0] = 65_535
    assert np.ptp(read(saved(samples)).rgb[1:]) == 255


def test_nan_is_transparent():
    samples = halves(0.1, 0.9, dtype=np.float32)
    samples[:5] = np.nan
    picture = read(tiff(samples))
    np.testing.assert_array_equal(picture.hidden, np.isnan(samples))


@pytest.mark.parametrize("encode", [imagecodecs.png_encode, tiff])
def test_hidden_values_do_not_set_the_contrast(encode):
    pictures = []
    for under in 0, 65_535:
        rgba = np.dstack(
            [SMALL.astype(np.uint16) + 900, np.full(SMALL.shape[:2], 65_535, np.uint16)]
        )
        rgba[:20] = under, under, under, 0
        pictures.append(read(bytes(encode(rgba))))
    np.testing.assert_array_equal(pictures[0].rgb, pictures[1].rgb)
    assert pictures[0].hidden.sum() == 20 * SMALL.shape[1]


def profile_with_red_and_green_swapped():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"____").replace(b"gXYZ", b"rXYZ").replace(b"____", b"gXYZ")


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "deep TIFF"])
def test_colour_profiles_are_applied(format):
    profile = profile_with_red_and_green_swapped()
    deep = format == "deep TIFF"
    file = tiff(DEEP, iccprofile=profile) if deep else saved(SMALL, format, icc_profile=profile)
    assert error(read(file).rgb, SMALL[..., [1, 0, 2]]) < 5


def test_a_damaged_profile_is_ignored_with_a_warning():
    picture = read(saved(SMALL, icc_profile=b"not a profile"))
    np.testing.assert_array_equal(picture.rgb, SMALL)
    assert "profile" in picture.warnings[0]


@pytest.mark.parametrize("format", ["PNG", "GIF", "WEBP", "TIFF", "MPO", "AVIF", "HEIF"])
def test_several_frames_give_the_first_and_a_warning(format):
    picture = read(
        saved(SMALL, format, save_all=True, append_images=[Image.fromarray(255 - SMALL)])
    )
    assert error(picture.rgb, SMALL) < 5
    assert "first" in picture.warnings[0]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kept", [20, 0.5])
def test_truncated_files_are_refused(format, kept):
    file = saved(SMALL, format)
    with pytest.raises(InputError, match="truncated"):
        read(file[: int(kept * len(file)) if kept < 1 else kept])


@pytest.mark.parametrize("format", FORMATS)
def test_damaged_files_give_a_picture_or_an_input_error(format):
    original, rng, refused = saved(SMALL[:24, :24], format), np.random.default_rng(0), 0
    for _ in range(60):
        file = np.frombuffer(original, np.uint8).copy()
        file[rng.integers(min(len(file), 300), size=3)] = rng.integers(256, size=3)
        try:
            assert read_picture(file.tobytes(), 10**6).rgb.shape[2] == 3
        except InputError:
            refused += 1
    assert refused


def test_refusals_name_their_cause(monkeypatch):
    with pytest.raises(InputError, match="empty"):
        read(b"")
    with pytest.raises(UnsupportedFormatError, match="not an image"):
        read(b"%PDF-1.7")
    with pytest.raises(TooLargeError, match="150x100"):
        read_picture(saved(SMALL), 14_999)
    file = saved(noise(16, 16, 3), "HEIF")
    monkeypatch.setattr(header, "HAS_HEIC", False)
    with pytest.raises(UnsupportedFormatError, match="`heic` extra"):
        read(file)


def test_pngsuite_matches_libpng(data):
    for path in sorted((data / "formats/pngsuite").glob("*.png")):
        picture = read(path.read_bytes())
        expected = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
        expected = expected / (257 if expected.dtype == np.uint16 else 1)
        channels = 3 if expected.shape[2] > 2 else 1
        visible = expected[..., channels:].sum(2) > 0 if expected.shape[2] > channels else True
        hidden = False if picture.hidden is None else picture.hidden
        assert np.all(visible != hidden), path.name
        assert np.abs(picture.rgb - expected[..., :channels]).max(2)[visible].max() <= 1, path.name


def test_every_sample_file_has_its_upright_size(data):
    with (data / "formats/index.tsv").open() as index:
        for row in csv.DictReader(index, delimiter="\t"):
            file = (data / "formats" / row["file"]).read_bytes()
            found = header.read_header(io.BytesIO(file), "image", NO_LIMIT)
            assert read(file).shape == (found.height, found.width), row["file"]


@pytest.mark.parametrize("pixels", [SMALL, DEEP[..., 0]], ids=["8 bits", "16 bits"])
def test_a_pngs_orientation_may_follow_its_pixels(pixels):
    file = saved(pixels, exif=exif(6))
    start = file.index(b"eXIf") - 4
    stop = start + 12 + int.from_bytes(file[start : start + 4])
    late = file[:start] + file[stop:-12] + file[start:stop] + file[-12:]
    np.testing.assert_array_equal(read(late).rgb[..., 0], np.rot90(SMALL[..., 0], -1))


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"subsampling": 0}, {"keep_rgb": True}]
)
def test_a_jpeg_has_pillows_pixels_whatever_follows_it(options):
    file = saved(CAT, "JPEG", comment=saved(SMALL, "JPEG"), **options)  # As a thumbnail lies.
    np.testing.assert_array_equal(read(file + b"a motion photo's video").rgb, opened(file))
    with pytest.raises(InputError, match="truncated"):
        read(file[:-500])


def test_the_longest_png():
    np.testing.assert_array_equal(read(saved(grey := noise(1, 10**6))).rgb[..., 1], grey)
    with pytest.raises(TooLargeError, match="as TIFF"):
        read(saved(noise(10**6 + 1, 1)))


def test_large_files_are_converted_without_seams():
    rgb, alpha = np.tile(CAT, (3, 2, 1)), noise(900, 902) | 1
    file = saved(np.dstack([rgb, alpha]), icc_profile=profile_with_red_and_green_swapped())
    picture = read(file)
    np.testing.assert_allclose(picture.rgb, rgb[..., [1, 0, 2]].astype(int), atol=1)
    np.testing.assert_array_equal(picture.alpha, alpha)
