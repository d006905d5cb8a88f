"""Machines unlike this one. Where one cannot be had, only what it would report is faked."""

import fcntl
import importlib
import os
import sqlite3
import sys
import tempfile
from types import SimpleNamespace

import onnxruntime
import psutil
import pytest

import vidence.common
from deploy.processes import free_port
from vidence.client import Client
from vidence.common.errors import NotReady
from vidence.common.storage.atomic import atomic_file
from vidence.detector import sessions
from vidence.gateway.catalog.database import Catalog


def open_catalog(folder):
    return Catalog(folder, None, lambda: None)


def test_an_old_sqlite_is_refused_by_name(library, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(NotReady, match=r"needs 3\.35 or later"):
        open_catalog(library)


def test_a_library_on_a_network_share_is_refused_even_through_a_link(tmp_path, monkeypatch):
    share = tmp_path.resolve() / "share"
    mounts = [("/", "ext4"), (share, "autofs"), (share, "nfs4"), (share / "disk", "ext4")]
    listed = [SimpleNamespace(mountpoint=str(place), fstype=kind) for place, kind in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: listed)
    (tmp_path / "link").symlink_to(share)
    with pytest.raises(NotReady, match=r"network share \(nfs4\)"):
        open_catalog(tmp_path / "link/library")
    assert not share.exists()
    open_catalog(share / "disk/library").close()


def test_on_macos_any_entry_point_turns_off_fork_handlers_and_openmp_threads(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(os, "environ", environment := {})
        importlib.reload(vidence.common)
    assert environment == {"GRPC_ENABLE_FORK_SUPPORT": "0", "OMP_NUM_THREADS": "1"}


def test_on_macos_files_and_the_catalog_are_flushed_past_the_drives_cache(tmp_path, monkeypatch):
    catalog, commands = open_catalog(tmp_path), []
    with catalog.reading() as connection:
        assert connection.exec_driver_sql("PRAGMA fullfsync").scalar() == 1
    catalog.close()
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: commands.append(command))
    with atomic_file(tmp_path / "record") as file:
        file.write(b"kept")
    assert commands == [51, 51]  # the file, and its folder


def test_a_long_tmpdir_and_a_proxy_keep_no_one_from_a_local_server(serving, tmp_path, monkeypatch):
    (long := tmp_path / ("long" * 25)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    for name in ("no_proxy", "no_grpc_proxy", "grpc_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{free_port()}")
    with Client(server=serving().address) as client:
        assert client.status().searchable == 0


def test_cuda_that_does_not_start_prints_nothing_among_the_results(tmp_path, monkeypatch, capsys):
    def fall_back(*_, **__):
        print("EP Error")
        return SimpleNamespace(get_providers=lambda: ["CPUExecutionProvider"])

    monkeypatch.setattr(sessions, "cuda_is_installed", lambda: True)
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("Failed to load"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", fall_back)
    with pytest.raises(NotReady, match="CUDA cannot be used"):
        sessions.open_session(tmp_path / "text.onnx", threads=1, cuda=True)
    assert capsys.readouterr() == ("", "Failed to load\nEP Error\n")
