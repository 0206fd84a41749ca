"""Whether values can be Hounsfield units: air near −1000, and soft tissue near 0."""

from collections.abc import Iterable, Iterator

import numpy as np

from radwright.imaging.ct.scan import Slice
from radwright.imaging.faults import Fault

_SAMPLES_ON_A_SIDE = 32


def in_hounsfield_units(slices: Iterable[Slice]) -> Iterator[Slice]:
    """Pass the slices on, and refuse after the last if they are in other units."""
    samples = []
    for values in slices:
        rows, columns = (max(side // _SAMPLES_ON_A_SIDE, 1) for side in values.shape)
        samples.append(values[::rows, ::columns].flatten())
        yield values
    if fault := units_fault(np.concatenate(samples)):
        raise fault


def units_fault(values: Slice) -> Fault | None:
    def share(low: float, high: float) -> float:
        return float(np.mean((values > low) & (values < high)))

    found = f"values from {values.min():.4g} to {values.max():.4g}"
    too_low = _share_far_below_air(values) > 0.1 or values.max() < -300
    too_high = share(-1100, -400) < 0.002 or share(850, 1200) > 0.1
    if too_high and not too_low:
        return Fault(
            "Not Hounsfield units: too high for air or lung near −1000",
            "Use the original CT, not an MR, a mask, or a windowed or normalised copy. For raw "
            "values, as in CT-RATE's first release, give `slope` and `intercept` in a .ct.json "
            "description (docs/images.md).",
            found,
        )
    if too_low or share(-300, 300) < 0.01:
        return Fault(
            "Not Hounsfield units: too low for soft tissue near 0",
            "The intercept may be applied twice. If the file already holds Hounsfield units, as "
            "CT-RATE's `_fixed` folders do, name it directly, with no slope or intercept.",
            found,
        )
    return None


def _share_far_below_air(values: Slice) -> float:
    """Not counting the one value with which scanners fill the corners, such as −3024."""
    below = values[values < -1400]
    return float(np.sum(abs(below - np.median(below)) > 2) / values.size) if below.size else 0
