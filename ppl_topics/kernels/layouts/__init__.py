"""A corpus on the device, in the layout that suits the platform."""

from ppl_topics.kernels.layouts.device_counts import DeviceCounts, footprint, lay_out

__all__ = ["DeviceCounts", "footprint", "lay_out"]
