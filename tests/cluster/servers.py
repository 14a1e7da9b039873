"""A real cluster on loopback: PostgreSQL, SeaweedFS as S3, and a Dask scheduler with workers."""

import os
import pwd
import random
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import psycopg
from distributed import Client

from app.store.s3 import S3
from tests.server import Server, eventually, is_alive

LOOPBACK = "127.0.0.1"
START_SECONDS = 120
BUCKET = "ordinate"


def program(name):
    """From PATH, the Python environment, or the folder where Debian keeps PostgreSQL's."""
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [Path(sys.executable).parent, os.environ["PATH"], *debians]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    assert found, f"{name} is not installed; see docs/cluster.md"
    return found


# Below those that the system hands out, so that none is taken while its server is down.
_PORTS = random.SystemRandom().sample(range(12_000, 32_000), 1000)


def unused_port():
    """Never the same one twice, even when called from several threads."""
    while True:
        port = _PORTS.pop()
        with suppress(OSError):
            socket.create_server((LOOPBACK, port)).close()
            return port


class Daemon:
    """A process that can be killed, with all that it started, and started again."""

    def __init__(self, command, log, is_ready, **options):
        self._command = [str(word) for word in command]
        self._is_ready = is_ready
        self._options = options
        self.log = log
        self.process = None

    @property
    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def launch(self):
        if not self.is_running:
            with self.log.open("a") as log:
                self.process = subprocess.Popen(
                    self._command, stdout=log, stderr=log, cwd=self.log.parent, **self._options
                )

    def start(self):
        def is_up():
            assert self.is_running, self.log.read_text()[-3000:]
            with suppress(OSError, psycopg.OperationalError):
                return self._is_ready(self)

        self.launch()
        eventually(is_up, START_SECONDS)

    def family(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def kill(self):
        if not self.is_running:
            return
        self.process.send_signal(signal.SIGSTOP)  # so that it starts no more children
        family = self.family()
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        eventually(lambda: not any(map(is_alive, family)))


class Cluster(ExitStack):
    """Every process that it starts, and their folder, is gone when it closes."""

    def __init__(self, workers):
        super().__init__()
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ordinate-")))
        self._folder.chmod(0o711)
        self.password = secrets.token_hex(8)
        self._ports = {name: unused_port() for name in ("database", "s3", "scheduler")}
        self.scheduler_address = f"tcp://{LOOPBACK}:{self._ports['scheduler']}"
        self.variables = self._variables()
        self.database = self._database()
        self.s3 = self._s3()
        self.scheduler = self._scheduler()
        self.workers = [self._worker(f"worker-{number}") for number in range(workers)]
        self.daemons = [self.database, self.s3, self.scheduler, *self.workers]

    def start(self):
        """Starts whatever is not running."""
        for daemon in self.daemons:
            daemon.launch()
        for daemon in self.daemons:
            daemon.start()

    def new_store(self):
        """The settings of an empty store, with a database and a prefix of its own."""
        name = f"store_{secrets.token_hex(4)}"
        with psycopg.connect(self._database_url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return {
            "store": f"s3://{BUCKET}/{name}",
            "database_url": self._database_url(name),
            "dask_scheduler": self.scheduler_address,
        }

    def replica(self, store, **settings):
        """A server that is yet to start. Its own TMPDIR makes it act as another machine."""
        server = Server(store, port=unused_port(), **settings)
        server.environment |= self.variables | {"TMPDIR": tempfile.mkdtemp(dir=self._folder)}
        return server

    def dask(self):
        return Client(self.scheduler_address, timeout=START_SECONDS, set_as_default=False)

    def _variables(self):
        return {
            "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{self._ports['s3']}",
            "AWS_ENDPOINT_URL_S3": f"http://{LOOPBACK}:{self._ports['s3']}",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": self.password,
            "AWS_SESSION_TOKEN": "",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": LOOPBACK,
            "OPENBLAS_NUM_THREADS": "1",
            "TMPDIR": str(self._folder),
        }

    def _daemon(self, name, command, is_ready, **options):
        environment = os.environ | self.variables
        daemon = Daemon(command, self._folder / f"{name}.log", is_ready, env=environment, **options)
        self.callback(daemon.kill)
        return daemon

    def _database_url(self, name):
        return f"postgresql://ordinate:{self.password}@{LOOPBACK}:{self._ports['database']}/{name}"

    def _database(self):
        home = self._folder / "database"
        account = _database_account()
        home.mkdir(mode=0o700)
        shutil.chown(home, account.get("user", os.getuid()))
        (home / "password").write_text(self.password)
        create = [program("initdb"), "data", "--username=ordinate", "--pwfile=password"]
        create += ["--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run(create, cwd=home, check=True, stdout=subprocess.DEVNULL, **account)

        def is_ready(_):
            with psycopg.connect(self._database_url("postgres")):
                return True

        command = [program("postgres"), "-D", home / "data", "-k", ""]
        command += ["-h", LOOPBACK, "-p", self._ports["database"]]
        # The default, a file in /dev/shm, would outlive a killed server.
        command += ["-c", "dynamic_shared_memory_type=mmap"]
        return self._daemon("database", command, is_ready, **account)

    def _s3(self):
        """It takes its one account from the AWS variables, as it does in compose.yaml."""
        home = self._folder / "s3"
        home.mkdir()
        options = {"dir": home, "ip": LOOPBACK, "ip.bind": LOOPBACK, "master.telemetry": "false"}
        for part in ("master", "volume", "filer", "s3"):
            options |= {f"{part}.port": unused_port(), f"{part}.port.grpc": unused_port()}
        options |= {"s3.port": self._ports["s3"], "s3.port.iceberg": 0}
        options |= {"filer.localSocket": home / "filer.sock", "s3.localSocket": home / "s3.sock"}
        options |= {"s3": "true", "master.electionTimeout": "1s"}
        options |= {"volume.max": 100, "master.volumeSizeLimitMB": 1000, "volume.minFreeSpace": 0}
        command = [program("weed"), "server", *(f"-{k}={v}" for k, v in options.items())]
        return self._daemon("s3", command, lambda _: self._can_write())

    def _can_write(self):
        socket.create_connection((LOOPBACK, self._ports["s3"])).close()
        endpoint = self.variables["AWS_ENDPOINT_URL"]
        files = S3(key="dummy", secret=self.password, endpoint_url=endpoint)
        files.makedirs(BUCKET, exist_ok=True)
        files.pipe_file(f"{BUCKET}/probe", bytes(10_000))
        return True

    def _scheduler(self):
        command = [program("dask"), "scheduler", "--host", LOOPBACK]
        command += ["--port", self._ports["scheduler"], *_without_dashboard()]
        return self._daemon("scheduler", command, lambda _: self._worker_names() is not None)

    def _worker(self, name):
        command = [program("dask"), "worker", self.scheduler_address, "--host", LOOPBACK]
        command += ["--name", name, "--nthreads", 1, "--no-nanny", *_without_dashboard()]
        return self._daemon(name, command, lambda _: name in self._worker_names())

    def _worker_names(self):
        with self.dask() as client:
            return {worker["name"] for worker in client.scheduler_info()["workers"].values()}


def _without_dashboard():
    """Dask serves its health routes even so, on every interface unless it is told one."""
    return ["--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]


def _database_account():
    """PostgreSQL refuses to run as root."""
    if os.getuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
