import pytest

from radwright.core.sequences import in_batches, numbered, thinned


def test_the_last_batch_holds_the_rest():
    assert list(in_batches("abcde", 2)) == ["ab", "cd", "e"]
    assert list(in_batches("", 2)) == []


@pytest.mark.parametrize(("most", "kept"), [(9, "abcdefg"), (4, "aceg"), (3, "adg"), (1, "a")])
def test_thinning_spans_the_whole(most, kept):
    assert thinned("abcdefg", most) == kept


def test_names_are_numbered_as_they_appear():
    assert numbered("cacb") == [0, 1, 0, 2]
