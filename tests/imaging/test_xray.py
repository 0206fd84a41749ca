import numpy as np
import pytest
from PIL import Image

from radwright.imaging.xray import image_digest, open_xray, random_view, read_xray

RAMP = np.tile(np.linspace(0, 1, 64), (64, 1))
GREY = Image.fromarray(np.round(RAMP * 255).astype(np.uint8))


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("grey.png", GREY),
        ("grey.jpg", GREY),
        ("colour.jpeg", GREY.convert("RGB")),
        ("alpha.png", GREY.convert("RGBA")),
        ("palette.png", GREY.convert("P")),
        ("16-bit.png", Image.fromarray((RAMP * 65535).astype(np.uint16))),
        ("12-bit.png", Image.fromarray((RAMP * 4095).astype(np.uint16))),
    ],
)
def test_one_picture_gives_one_array_however_it_is_stored(tmp_path, name, picture):
    picture.save(tmp_path / name)
    assert read_xray(tmp_path / name, 64) == pytest.approx(RAMP, abs=0.015)


def test_a_rotation_tag_is_applied(tmp_path):
    tags = Image.Exif()
    tags[0x0112] = 3  # upside down
    GREY.rotate(180).save(tmp_path / "photo.jpg", exif=tags)
    assert read_xray(tmp_path / "photo.jpg", 64) == pytest.approx(RAMP, abs=0.015)


def test_augmentation_crops_and_mirrors(tmp_path):
    GREY.save(tmp_path / "a.png")
    rng = np.random.default_rng(0)
    views = [random_view(open_xray(tmp_path / "a.png", 32), 32, rng) for _ in range(12)]
    assert {round(float(view[0, -1] - view[0, 0]), 1) for view in views} == {-0.9, 0.9}
    assert len({view.tobytes() for view in views}) == 12


def test_the_digest_follows_content_and_not_the_name(tmp_path):
    for name in ("a.png", "b.png"):
        GREY.save(tmp_path / name)
    assert image_digest(tmp_path / "a.png") == image_digest(tmp_path / "b.png")
    GREY.rotate(90).save(tmp_path / "b.png")
    assert image_digest(tmp_path / "a.png") != image_digest(tmp_path / "b.png")
