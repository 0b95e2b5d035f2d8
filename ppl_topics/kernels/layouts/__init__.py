"""A corpus on the device, in the layout that suits the platform."""

from ppl_topics.kernels.layouts.device_counts import DeviceCounts, lay_out

__all__ = ["DeviceCounts", "lay_out"]
