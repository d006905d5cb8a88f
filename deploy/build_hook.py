"""Stops `pip install` on a platform that lacks wheels, before it tries to compile the dependencies."""

import runpy
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PlatformCheck(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        runpy.run_path(str(Path(self.root, "deploy", "platforms.py")), run_name="__main__")
