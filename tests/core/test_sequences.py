import pytest

from radwright.core.sequences import in_batches, thinned


def test_the_last_batch_holds_the_rest():
    assert list(in_batches("abcde", 2)) == ["ab", "cd", "e"]
    assert list(in_batches("", 2)) == []


@pytest.mark.parametrize(("most", "kept"), [(9, "abcdefg"), (4, "aceg"), (3, "adg"), (1, "a")])
def test_thinning_spans_the_whole(most, kept):
    assert thinned("abcdefg", most) == kept
