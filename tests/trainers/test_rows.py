import numpy as np

from osmosis_kit.trainers.rows import plain


def test_a_float32_arrives_as_it_was_written():
    assert plain(np.float32(0.1)) == 0.1
    written = [[2.675, 16777216.0, None, float("inf")]]
    assert plain(np.array(written, dtype="float32")) == written
