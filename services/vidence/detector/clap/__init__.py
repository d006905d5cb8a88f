"""Sounds and their descriptions in one space, with CLAP (Wu et al., 2023)."""

REPOSITORY, REVISION = "laion/clap-htsat-fused", "365dea6ef167def6676140ed93bbc43f84dabb28"
# Raise the last number when the graphs or the reference sounds change, so that cached ones are built again.
FOLDER = f"clap-{REVISION[:12]}-v1"
GIGABYTES = 0.6
