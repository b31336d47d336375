import shutil
import subprocess

import pytest
import yaml

from passdown_worker.api.monitoring import FleetView
from tests.support.compose import COMPOSE_FILE, services

FOLDER = COMPOSE_FILE.parent / "deploy/kubernetes"
FILES = [FOLDER / name for name in yaml.safe_load((FOLDER / "kustomization.yaml").read_text())["resources"]]


def resources(path):
    return list(yaml.safe_load_all(path.read_text()))


def find(kind, name):
    return next(
        r for path in FILES for r in resources(path) if (r["kind"], r["metadata"]["name"]) == (kind, name)
    )


@pytest.mark.skipif(not shutil.which("kubernetes-validate"), reason="kubernetes-validate is not installed")
def test_manifests_match_the_kubernetes_schemas():
    built_in = [path for path in FILES if path.name != "autoscaling.yaml"]
    check = subprocess.run(["kubernetes-validate", "--strict", *built_in], capture_output=True, text=True)
    assert check.stdout.count("passed") == sum(len(resources(path)) for path in built_in), check.stdout


@pytest.mark.parametrize(
    ("kind", "service"), [("StatefulSet", "redis"), ("Deployment", "api"), ("Deployment", "worker")]
)
def test_pods_run_the_commands_that_are_tested_for_compose(kind, service):
    compose = services({"REDIS_PASSWORD": "$(REDISCLI_AUTH)", "PASSDOWN_API_TOKEN": "token"})
    pod = find(kind, f"passdown-{service}")["spec"]["template"]["spec"]
    [container] = pod["containers"]
    assert container.get("command", container.get("args")) == compose[service]["command"]
    assert pod["securityContext"]["runAsNonRoot"]


def test_the_autoscaler_reads_the_api_service_and_scales_the_workers():
    scaled = find("ScaledObject", "passdown-worker")["spec"]
    [trigger] = scaled["triggers"]
    [port] = find("Service", "passdown-api")["spec"]["ports"]
    assert trigger["metadata"]["url"] == f"http://passdown-api.passdown.svc:{port['port']}/v1/fleet"
    assert trigger["metadata"]["valueLocation"] in FleetView.model_fields
    assert find("TriggerAuthentication", trigger["authenticationRef"]["name"])
    assert "replicas" not in find("Deployment", scaled["scaleTargetRef"]["name"])["spec"]
