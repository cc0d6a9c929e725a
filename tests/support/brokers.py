"""Apache Kafka brokers on loopback, started as users start them."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from tests.support.processes import ROOT, find_free_port

SCRIPT = ROOT / "deploy" / "kafka" / "kafka.sh"


class Broker:
    def __init__(self, directory):
        self.directory = directory
        self.port = find_free_port()
        self.controller_port = find_free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.properties = ""
        self.format_arguments = []
        self.classpath = ""

    def start(self):
        self._run_script("start", *self.format_arguments)

    def stop(self):
        self._run_script("stop")

    def kill(self):
        with suppress(FileNotFoundError, ProcessLookupError):
            os.kill(int((self.directory / "pid").read_text()), signal.SIGKILL)
        self.stop()

    def _run_script(self, *arguments):
        environment = os.environ | {
            "KAFKA_PORT": str(self.port),
            "KAFKA_CONTROLLER_PORT": str(self.controller_port),
            "KAFKA_DIR": str(self.directory),
            "KAFKA_PROPERTIES": self.properties,
            "KAFKA_CLASSPATH": self.classpath,
        }
        subprocess.run([SCRIPT, *arguments], env=environment, check=True, stdout=subprocess.DEVNULL)


def create_quorum(directory, count):
    brokers = [Broker(directory / f"broker-{node}") for node in range(count)]
    voters = ",".join(
        f"{node}@127.0.0.1:{broker.controller_port}" for node, broker in enumerate(brokers)
    )
    for node, broker in enumerate(brokers):
        broker.properties = (
            f"node.id={node}\ncontroller.quorum.voters={voters}\n"
            f"offsets.topic.replication.factor={count}"
        )
    return brokers


@contextmanager
def run_brokers(*brokers):
    """Start `brokers` concurrently, yield their comma-separated addresses, and then kill them."""
    subprocess.run([SCRIPT, "fetch"], check=True)
    try:
        with ThreadPoolExecutor() as pool:
            list(pool.map(Broker.start, brokers))
        yield ",".join(broker.address for broker in brokers)
    finally:
        for broker in brokers:
            broker.kill()
