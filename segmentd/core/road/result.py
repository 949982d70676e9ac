"""What both modes return."""

import numpy as np

from segmentd.core.arrays import Bytes2
from segmentd.core.method import Segmentation


def road_result(road: Bytes2) -> Segmentation:
    """From each pixel's probability of being road, as 0..255."""
    soft = np.stack([255 - road, road])
    return Segmentation(
        (road > 127).astype(np.int32), 2, has_object=True, soft=soft, soft_labels=[0, 1]
    )
