"""Tells the Dolby Vision that only its own players can show from the kind that has an ordinary base layer."""

import struct

import av

# In FFmpeg's AVDOVIRpuDataHeader: vdr_rpu_profile, and bl_video_full_range_flag.
_PROFILE_AND_RANGE = struct.Struct("4xB5x?")
_IPT_IN_FULL_RANGE = (0, True)
# By ITU-T H.273.
_IPT_MATRIX = 15


def has_own_colours(frame: av.VideoFrame) -> bool:
    """Profile 5 and its kin hold reshaped IPT, which read as YCbCr is green and purple."""
    if (metadata := frame.side_data.get("DOVI_METADATA")) is None:
        return frame.colorspace == _IPT_MATRIX
    (header,) = struct.unpack_from("N", data := bytes(metadata))
    return _PROFILE_AND_RANGE.unpack_from(data, header) == _IPT_IN_FULL_RANGE
