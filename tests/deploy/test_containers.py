import re
import subprocess
import sys
import uuid

import httpx2
import kubernetes_validate
import pytest
import yaml

from deploy.processes import ROOT
from tests import media
from tests.deploy.containers import Containers
from tests.waiting import insist, until
from vidence.client import Client
from vidence.common.runtime.bus import Queue
from vidence.common.runtime.metrics import QUEUE_DEPTH

DEPLOY = ROOT / "deploy"


def compose_services(name, **variables):
    text = re.sub(r"\$\{(\w+):\?}", lambda match: str(variables[match[1]]), (DEPLOY / name).read_text())
    services = yaml.safe_load(text)["services"]
    assert {service["restart"] for service in services.values()} == {"unless-stopped"}
    assert sum("build" in service for service in services.values()) == 1
    return services


def kubernetes_items(*kinds):
    items = [
        item for path in DEPLOY.glob("kubernetes*") for item in yaml.safe_load(path.read_text())["items"]
    ]
    return [item for item in items if not kinds or item["kind"] in kinds]


def get(address, path):
    return httpx2.get(f"http://{address}{path}", trust_env=False, timeout=60)


@pytest.fixture
def video(tmp_path):
    media.write_video(path := tmp_path / "videos/red.mp4", [(media.shape("red"), 1)])
    return path


def assert_an_upload_is_found(server, video):
    with Client(server=server, token="writer") as client:
        insist(lambda: client.upload(video, idempotency_key="once"))
        until(lambda: client.status().searchable, 120)
        assert until(lambda: insist(lambda: client.search("a red circle")))[0].name == video.name


def test_the_compose_files_follow_their_schema():
    check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec"]
    subprocess.run([*check, *DEPLOY.glob("compose*.yaml")], check=True)


def test_the_kubernetes_files_follow_their_schemas_and_scale_by_queues_that_exist():
    for item in kubernetes_items():
        kubernetes_validate.validate(item, "1.35", strict=True)
    workloads = {(item["kind"], item["metadata"]["name"]) for item in kubernetes_items()}
    for scaler in (item["spec"] for item in kubernetes_items("HorizontalPodAutoscaler")):
        assert (scaler["scaleTargetRef"]["kind"], scaler["scaleTargetRef"]["name"]) in workloads
        metric = scaler["metrics"][0]["external"]["metric"]
        assert metric["name"] == QUEUE_DEPTH.describe()[0].name
        assert metric["selector"]["matchLabels"]["queue"] in set(Queue)
    assert {("StatefulSet", name) for name in ("detector", "ranker", "microshot")} <= workloads


def test_the_home_server_indexes_its_folder_in_place(tmp_path, video, vidence):
    service = compose_services("compose.home.yaml", VIDEOS=video.parent, VIDENCE_WRITE_TOKEN="writer")[
        "vidence"
    ]
    assert f"{video.parent}:/videos:ro" in service["volumes"]
    containers, mounts = Containers(tmp_path), {"/data": tmp_path / "data", "/videos": video.parent}
    containers.add_vidence("vidence", service.get("command"), service["environment"], mounts, {})
    with containers.running():
        inside = containers.servers[0].environment
        vidence("index", video.parent, **inside)
        with Client(server=inside["VIDENCE_SERVER"], token="writer") as client:
            assert client.status().searchable == 1
        assert get(containers.address("vidence", service["ports"][0].split(":")[-1]), "/").status_code == 401


def test_the_compose_cluster_finds_an_upload(tmp_path, video, postgres_url):
    services = compose_services("compose.yaml", SECRET="secret", VIDENCE_WRITE_TOKEN="writer")
    containers, mounts = Containers(tmp_path), {"/data": tmp_path / "data"}
    for name, port, bind in [("nats", 4222, "--addr"), ("redis", 6379, "--bind")]:
        arguments = [containers.localised(name, it, mounts) for it in services.pop(name)["command"]]
        listen = [bind, "127.0.0.1", "--port", str(containers.ports[name, port])]
        containers.add(name, [f"{name}-server", *arguments, *listen], {}, port)
    # PostgreSQL's image makes its database with a script of its own, so the tests' server stands in.
    password = services.pop("postgres")["environment"]["POSTGRES_PASSWORD"]
    for name, service in services.items():
        environment = service["environment"]
        assert environment["VIDENCE_CATALOG_URL"] == f"postgresql://postgres:{password}@postgres/postgres"
        containers.add_vidence(
            name, service["command"], environment, mounts, {"VIDENCE_CATALOG_URL": postgres_url}
        )
    with containers.running():
        published = services["gateway"]["ports"][0].split(":")[-1]
        assert_an_upload_is_found(containers.address("gateway", published), video)


def test_the_pods_pass_their_probes_and_find_an_upload_over_tls(
    tmp_path, video, postgres_url, nats_url, redis_url, certificate, monkeypatch
):
    secret = {
        "VIDENCE_NATS_URL": nats_url,
        "VIDENCE_REDIS_URL": redis_url,
        "VIDENCE_NAMESPACE": uuid.uuid4().hex,
        "VIDENCE_CATALOG_URL": postgres_url,
        "VIDENCE_BLOBS_URL": (tmp_path / "blobs").as_uri(),
        "VIDENCE_SERVICE_TOKEN": "secret",
        "VIDENCE_WRITE_TOKEN": "writer",
    } | {f"VIDENCE_TLS_{part}": str(certificate) for part in ("CERT", "KEY", "CA")}
    containers, probes, [config] = Containers(tmp_path), [], kubernetes_items("ConfigMap")
    for workload in kubernetes_items("Deployment", "StatefulSet"):
        name, [container] = workload["metadata"]["name"], workload["spec"]["template"]["spec"]["containers"]
        assert container["imagePullPolicy"] == "IfNotPresent"
        mounts = {mount["mountPath"]: tmp_path / name / mount["name"] for mount in container["volumeMounts"]}
        assert "/data" in mounts
        containers.add_vidence(name, container["args"], config["data"], mounts, secret)
        probe = container["readinessProbe"]["httpGet"]
        probes.append((containers.address(name, probe["port"]), probe["path"]))
    monkeypatch.setenv("VIDENCE_TLS_CA", str(certificate))
    with containers.running():
        assert_an_upload_is_found(f"grpcs://{containers.address('gateway', 50051)}", video)
        until(lambda: all(get(*probe).status_code == 200 for probe in probes))
        assert {get(*probe).text for probe in probes} == {""}  # not the metrics, which need a token
