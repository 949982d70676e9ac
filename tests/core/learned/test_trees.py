import lightgbm
import numpy as np
import pytest

from segmentd.core.learned import files
from training.boosting import flatten


@pytest.mark.parametrize("count", [0, 1, 64, 333])
def test_stored_trees_predict_what_lightgbm_does(count, tmp_path):
    samples = np.random.default_rng(0).normal(size=(2000, 5)).round(1).astype(np.float32)
    data = lightgbm.Dataset(samples, samples[:, 0] * samples[:, 3] > 0.2)
    booster = lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1}, data, 20)
    fitted = flatten([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]])
    files.save_model(tmp_path / "model.npz", {"first": fitted, "extra": np.arange(3)})

    model = files.read_model(tmp_path / "model.npz")

    loaded, some = model["first"], samples[:count]
    np.testing.assert_allclose(
        loaded.probability(some), booster.predict(samples)[:count], atol=1e-5
    )
    np.testing.assert_allclose(
        loaded.values[loaded.leaves(some)].sum(0), loaded.sum(some), atol=1e-5
    )
    assert model["extra"].tolist() == [0, 1, 2]
