"""A corpus on the device, in the layout that suits the platform."""

from ppl_topics.kernels.layouts.device_counts import (
    DeviceCounts,
    entry_slots,
    lay_out,
    layout_floats,
)

__all__ = ["DeviceCounts", "entry_slots", "lay_out", "layout_floats"]
