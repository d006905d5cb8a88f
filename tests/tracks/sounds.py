"""Makes videos that have speech, writing and sounds in them."""

import io
import subprocess

import av
import cv2
import numpy as np

from tests.media import shape

RATE = 22_050


def spoken(words):
    wave = subprocess.check_output(["espeak-ng", "-v", "en-us", "-s", "140", "--stdout", words])
    with av.open(io.BytesIO(wave)) as container:
        return np.concatenate([frame.to_ndarray()[0] for frame in container.decode()]) / 32768


def silence(seconds):
    return np.zeros(round(seconds * RATE))


def siren(seconds):
    hertz = 1_000 + 400 * np.sin(np.arange(seconds * RATE) / RATE * 2 * np.pi / 3)
    phase = 2 * np.pi * np.cumsum(hertz) / RATE
    return 0.3 * np.sin(phase) + 0.1 * np.sin(3 * phase) + 0.03 * np.sin(5 * phase)


def tune(seconds):
    time = np.arange(RATE // 2) / RATE
    notes = 220 * 2 ** (np.random.default_rng(0).choice([0, 2, 4, 7, 9, 12], 2 * seconds) / 12)
    return np.concatenate(
        [
            sum(np.sin(2 * np.pi * n * it * time) / n for n in range(1, 6)) * np.exp(-5 * time) / 4
            for it in notes
        ]
    )


def captioned(picture, words):
    return cv2.putText(
        picture.copy(), words, (20, 40), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (0, 0, 0), 2, cv2.LINE_AA
    )


def write_film(path, scenes, *sounds, layout="mono", subtitles=()):
    """`scenes` are (picture, seconds), each sound is a stream, and `subtitles` are (start, end, words)."""
    with av.open(str(path), "w") as container:
        picture = container.add_stream("libx264", rate=5, options={"preset": "veryfast"})
        picture.height, picture.width = scenes[0][0].shape[:2]
        streams = [container.add_stream("aac", rate=RATE, layout=layout) for _ in sounds]
        if subtitles:
            cues = "".join(
                f"1\n00:00:{a:02},000 --> 00:00:{b:02},000\n{text}\n\n" for a, b, text in subtitles
            )
            with av.open(io.BytesIO(cues.encode()), format="srt") as source:
                copy = container.add_stream_from_template(source.streams[0])
                for packet in filter(lambda it: it.size, source.demux()):
                    packet.stream = copy
                    container.mux(packet)
        for pixels in (pixels for pixels, seconds in scenes for _ in range(round(5 * seconds))):
            container.mux(picture.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(picture.encode())
        for stream, sound in zip(streams, sounds, strict=True):
            planes = np.zeros((stream.channels, len(sound)), np.float32)
            planes[2 if layout == "5.1" else 0] = sound  # a film's voices are in its centre channel
            frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
            frame.sample_rate, frame.pts = RATE, 0
            container.mux(stream.encode(frame) + stream.encode())
    return path


def write_talk(path):
    """A red circle for 14 s, with a caption from 3 s to 5 s, and in 5.1 sound a sentence from 7 s."""
    scene = shape("red", size=(320, 240))
    scenes = [(scene, 3), (captioned(scene, "Platform 947"), 2), (scene, 9)]
    sound = np.concatenate(
        [silence(7), spoken("Good morning. Today we talk about the history of the world.")]
    )
    return write_film(path, scenes, sound, layout="5.1")
