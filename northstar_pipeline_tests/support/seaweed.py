"""SeaweedFS on loopback: real S3 storage and a real Iceberg REST catalog."""

import json
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from northstar_pipeline.model.lake_settings import S3Settings
from northstar_pipeline_tests.support.servers import find_program, free_port

ACCESS_KEY = "northstar-tests"
SECRET_KEY = "not-a-real-secret-key"
_REGION = "us-east-1"
_START_SECONDS = 120


@dataclass(frozen=True)
class Seaweed:
    s3_url: str
    rest_url: str
    master: str

    @property
    def settings(self):
        return S3Settings(
            endpoint=self.s3_url, region=_REGION, access_key_id=ACCESS_KEY, secret_access_key="${TEST_S3_SECRET}"
        )

    @property
    def files(self):
        # Imported late, since `make test` collects these files with no extra installed.
        import s3fs

        options = {"client_kwargs": {"region_name": _REGION}, "use_listings_cache": False}
        return s3fs.S3FileSystem(key=ACCESS_KEY, secret=SECRET_KEY, endpoint_url=self.s3_url, **options)

    def bucket(self):
        name = f"lake-{uuid.uuid4().hex[:8]}"
        self.files.call_s3("create_bucket", Bucket=name)
        return name

    def table_bucket(self):
        """A bucket that the REST catalog keeps tables in."""
        name = f"tables-{uuid.uuid4().hex[:8]}"
        command = f"s3tables.bucket -create -name {name} -account admin"
        shell = [find_program("weed"), "shell", f"-master={self.master}"]
        subprocess.run(shell, input=command, text=True, capture_output=True, check=True, timeout=_START_SECONDS)
        return name


@contextmanager
def seaweed_server():
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    ports["s3.port.iceberg"] = free_port()
    with tempfile.TemporaryDirectory(prefix="seaweed-") as name, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEST_S3_SECRET", SECRET_KEY)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        folder = Path(name)
        keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        admin = {"name": "admin", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [admin]}))
        command = [find_program("weed"), "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}"]
        command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=500", "-s3.config=s3.json"]
        command += [f"-{part}.localSocket={folder}/{part}.sock" for part in ("filer", "s3")]
        command += [f"-{option}={port}" for option, port in ports.items()]
        log = folder / "server.log"
        with log.open("w") as output:
            server = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        try:
            _await_ports(server, log, [ports["s3.port"], ports["s3.port.iceberg"]])
            yield Seaweed(
                f"http://127.0.0.1:{ports['s3.port']}",
                f"http://127.0.0.1:{ports['s3.port.iceberg']}",
                f"127.0.0.1:{ports['master.port']}.{ports['master.port.grpc']}",
            )
        finally:
            server.kill()
            server.wait()


def _await_ports(server, log, ports):
    deadline = time.monotonic() + _START_SECONDS
    for port in ports:
        while not _listens(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"SeaweedFS did not start:\n{log.read_text()}")
            time.sleep(0.1)


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
