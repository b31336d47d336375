import os
import shlex
import shutil
import subprocess
from contextlib import ExitStack

import pytest
import yaml

from passdown_worker.api.monitoring import FleetView
from tests.support.compose import COMPOSE_FILE, services
from tests.support.redis_server import free_port
from tests.support.workers import wait_until

FOLDER = COMPOSE_FILE.parent / "deploy/kubernetes"
FILES = [FOLDER / name for name in yaml.safe_load((FOLDER / "kustomization.yaml").read_text())["resources"]]


def resources(path):
    return list(yaml.safe_load_all(path.read_text()))


def find(kind, name):
    return next(
        r for path in FILES for r in resources(path) if (r["kind"], r["metadata"]["name"]) == (kind, name)
    )


@pytest.fixture
def kubectl(tmp_path):
    """Talks to a real API server that has no nodes, so manifests are judged but nothing runs."""
    if not all(map(shutil.which, ["etcd", "kube-apiserver", "kubectl", "openssl"])):
        pytest.skip("needs etcd, kube-apiserver, kubectl and openssl")
    subprocess.run(["openssl", "genrsa", "-out", tmp_path / "key"], check=True, capture_output=True)
    (tmp_path / "tokens").write_text("test-token,admin,1,system:masters\n")
    etcd, port = f"http://127.0.0.1:{free_port()}", free_port()
    commands = [
        f"etcd --listen-client-urls {etcd} --advertise-client-urls {etcd}"
        f" --listen-peer-urls http://127.0.0.1:{free_port()}",
        f"kube-apiserver --etcd-servers {etcd} --bind-address 127.0.0.1 --secure-port {port} --cert-dir ."
        " --advertise-address 127.0.0.1 --endpoint-reconciler-type none --token-auth-file tokens"
        " --service-account-key-file key --service-account-signing-key-file key --service-account-issuer a",
    ]
    client = f"kubectl --kubeconfig {os.devnull} --cache-dir cache --server https://127.0.0.1:{port}"
    client += " --token test-token --certificate-authority apiserver.crt"

    def run(arguments, input=None):
        command = shlex.split(f"{client} {arguments}")
        return subprocess.run(command, input=input, cwd=tmp_path, capture_output=True, text=True)

    with ExitStack() as running:
        for command in commands:
            server = subprocess.Popen(command.split(), cwd=tmp_path, stderr=subprocess.DEVNULL)
            running.callback(running.enter_context(server).kill)
        wait_until(lambda: run("get --raw /readyz").returncode == 0, "Kubernetes")
        yield run


def test_kubernetes_accepts_the_manifests_under_its_strictest_pod_policy(kubectl):
    kubectl("create namespace passdown").check_returncode()
    kubectl("label namespace passdown pod-security.kubernetes.io/warn=restricted").check_returncode()
    built = yaml.safe_load_all(kubectl(f"kustomize {shlex.quote(str(FOLDER))}").stdout)
    built_in = [resource for resource in built if not resource["apiVersion"].startswith("keda.sh")]
    applied = kubectl("apply --validate=strict --filename -", yaml.safe_dump_all(built_in))
    assert (applied.returncode, applied.stderr, applied.stdout.count(" created")) == (0, "", 6)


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
