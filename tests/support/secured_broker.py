"""A broker configured as in production: TLS, SASL, ACLs, LogAppendTime and a topic policy."""

import ssl
import subprocess
import uuid
from contextlib import contextmanager

import yaml
from confluent_kafka import admin

from tests.support.brokers import SCRIPT, Broker, run_brokers
from tests.support.oauth import CLIENT_SECRET, create_token, serve_tokens
from tests.support.processes import ROOT, find_free_port, wait_until
from touchline.streams.kafka.oauth import StoredTokenProvider
from touchline.streams.kafka.security import Security
from touchline.streams.kafka.topics import KafkaConfig

PASSWORD = "correct-horse"


def create_certificates(directory):
    """Follow Kafka's documented procedure, whose CA certificate has no keyUsage extension."""

    def run_openssl(arguments):
        command = ["openssl", *arguments.split()]
        return subprocess.run(command, cwd=directory, check=True, capture_output=True).stdout

    for name in ("ca", "other-ca"):
        run_openssl(f"req -new -x509 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem")
    (directory / "extensions").write_text("subjectAltName=IP:127.0.0.1")
    for name in ("broker", "client"):
        run_openssl(f"req -new -nodes -subj /CN={name} -keyout {name}.key -out {name}.csr")
        certificate = run_openssl(
            f"x509 -req -in {name}.csr -CA ca.pem -CAkey ca.key -CAcreateserial -extfile extensions"
        )
        key = (directory / f"{name}.key").read_bytes()
        (directory / f"{name}.pem").write_bytes(key + certificate)


def compile_topic_policy(directory):
    subprocess.run([SCRIPT, "fetch"], check=True)
    classpath = ":".join(map(str, ROOT.glob(".kafka/jars-*/kafka-clients-*.jar")))
    source = ROOT / "tests" / "RefusingTopicPolicy.java"
    subprocess.run(["javac", "-cp", classpath, "-d", directory, source], check=True)


def read_compose_transaction_properties():
    """Return Kafka's defaults for the transaction state log, overridden by the Compose file's."""
    compose = yaml.safe_load((ROOT / "deploy" / "compose.yaml").read_text())
    return ["transaction.state.log.replication.factor=3", "transaction.state.log.min.isr=2"] + [
        f"{name.removeprefix('KAFKA_').lower().replace('_', '.')}={value}"
        for name, value in compose["services"]["kafka"]["environment"].items()
        if name.startswith("KAFKA_TRANSACTION_")
    ]


class SecuredBroker(Broker):
    """`ops`, the client certificate and the plaintext listener's clients are super users."""

    def __init__(self, directory, token_url):
        super().__init__(directory / "kafka")
        self.secrets_directory = directory
        self.token_url = token_url
        self.classpath = str(directory)
        self.ports = {"PLAINTEXT": self.port, "SASL_SSL": find_free_port(), "SSL": find_free_port()}
        listeners = ",".join(f"{name}://127.0.0.1:{port}" for name, port in self.ports.items())
        jaas = "listener.name.sasl_ssl.{}.sasl.jaas.config=org.apache.kafka.common.security.{};"
        self.properties = "\n".join(
            [
                f"listeners={listeners},CONTROLLER://127.0.0.1:{self.controller_port}",
                f"advertised.listeners={listeners}",
                "listener.security.protocol.map=CONTROLLER:PLAINTEXT,"
                + ",".join(f"{name}:{name}" for name in self.ports),
                f"ssl.keystore.type=PEM\nssl.keystore.location={directory / 'broker.pem'}",
                f"ssl.truststore.type=PEM\nssl.truststore.location={directory / 'ca.pem'}",
                "listener.name.ssl.ssl.client.auth=required",
                "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512,OAUTHBEARER",
                jaas.format("plain", f'plain.PlainLoginModule required user_ops="{PASSWORD}"'),
                jaas.format("scram-sha-512", "scram.ScramLoginModule required"),
                jaas.format(
                    "oauthbearer",
                    'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="b"',
                ),
                "connections.max.reauth.ms=3600000",
                "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                "super.users=User:ANONYMOUS;User:ops;User:CN=client",
                "create.topic.policy.class.name=RefusingTopicPolicy",
                "auto.create.topics.enable=true",
                "log.message.timestamp.type=LogAppendTime",
                "transaction.state.log.num.partitions=1",
                *read_compose_transaction_properties(),
            ]
        )
        self.format_arguments = ["--add-scram", f"SCRAM-SHA-512=[name=ops,password={PASSWORD}]"]

    def build_environment(self, mechanism, host="127.0.0.1", **overrides):
        """Return a super user's variables. A value that names a file becomes its full path."""
        credentials = {
            None: {"CERT": "client.pem"},
            "OAUTHBEARER": {
                "OAUTH_TOKEN_URL": self.token_url,
                "OAUTH_CLIENT_ID": "ops",
                "OAUTH_CLIENT_SECRET": CLIENT_SECRET,
            },
        }.get(mechanism, {"USER": "ops", "PASSWORD_FILE": "password"})
        variables = {"CA": "ca.pem", "SASL": mechanism or "", **credentials, **overrides}
        file_paths = {path.name: str(path) for path in self.secrets_directory.iterdir()}
        return {"TOUCHLINE_KAFKA": f"{host}:{self.ports['SASL_SSL' if mechanism else 'SSL']}"} | {
            f"TOUCHLINE_KAFKA_{name}": file_paths.get(value, value)
            for name, value in variables.items()
        }

    def build_cluster(self, prefix, principal, read_token=None):
        provider = StoredTokenProvider(read_token or (lambda: create_token(principal)))
        security = Security(
            True,
            str(self.secrets_directory / "ca.pem"),
            mechanism="OAUTHBEARER",
            token_provider=provider,
        )
        return KafkaConfig(f"127.0.0.1:{self.ports['SASL_SSL']}", prefix, security)

    def create_principal(self, prefix, operations):
        """Return a new principal that has `operations`, a list for each topic or for "group"."""
        principal = uuid.uuid4().hex
        bindings = [
            admin.AclBinding(
                "GROUP" if resource == "group" else "TOPIC",
                prefix if resource == "group" else f"{prefix}.{resource}",
                "LITERAL",
                f"User:{principal}",
                "*",
                operation,
                "ALLOW",
            )
            for resource, resource_operations in operations.items()
            for operation in resource_operations
        ]
        client = admin.AdminClient({"bootstrap.servers": self.address})
        for future in client.create_acls(bindings).values():
            future.result()
        acl_filter = admin.AclBindingFilter(
            "ANY", None, "ANY", f"User:{principal}", "*", "ANY", "ANY"
        )
        wait_until(lambda: len(client.describe_acls(acl_filter).result()) == len(bindings))
        return principal


@contextmanager
def run_secured_broker(directory):
    create_certificates(directory)
    compile_topic_policy(directory)
    (directory / "password").write_text(PASSWORD + "\n")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(directory / "broker.pem")
    with (
        serve_tokens(context) as endpoint,
        run_brokers(broker := SecuredBroker(directory, endpoint.url)),
    ):
        yield broker
