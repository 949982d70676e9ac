from skimage.segmentation import felzenszwalb

from tests.samples import CAT, run, same_partition


def test_it_is_scikit_images():
    result = run(CAT, "felzenszwalb", coarseness=200, blur=1.2, min_size=50)
    assert same_partition(result.labels, felzenszwalb(CAT, 200, 1.2, 50))
