"""Reasons for failing that lie in a file's content, so that reading it again would change nothing."""

NOT_A_VIDEO = "The file is not a video in a known format, or its header is damaged."
NO_PICTURE = "The file has no video stream."
ONLY_SOUND = "The file has no video stream: it holds only sound, which is not searched."
NO_FRAME = "No frame of the video can be decoded: it is damaged or cut short."
ONLY_DOLBY_VISION = (
    "The video is Dolby Vision with no ordinary colours, as in profile 5: convert it to HDR10 or SDR first."
)
CUT_SHORT = (
    "The file has been cut short, so the index of the whole video is kept. "
    "To index it as it is, remove the video first."
)

FINAL = (NOT_A_VIDEO, NO_PICTURE, ONLY_SOUND, NO_FRAME, ONLY_DOLBY_VISION, CUT_SHORT)
