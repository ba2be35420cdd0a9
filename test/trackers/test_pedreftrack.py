import pytest

from ped_tracker_ros import create
from shared_data import SEQUENCES, assert_reproduces_reference


@pytest.mark.parametrize("sequence", SEQUENCES)
@pytest.mark.parametrize("name", ["pedreftrack", "pedreftrack-gt"])
def test_reproduces_the_authors_tracks(shared, name, sequence):
    assert_reproduces_reference(create(name, fps=SEQUENCES[sequence][1]), name, sequence)
