#!/usr/bin/env bash
# One Apache Kafka broker on loopback, in KRaft mode. Its topics persist across restarts.
#
#   kafka.sh start [ARGUMENTS FOR THE FIRST FORMAT] | stop | fetch
#
# KAFKA_PORT (9092), KAFKA_CONTROLLER_PORT (the next one) and KAFKA_DIR (.kafka/PORT) can be set,
# and KAFKA_PROPERTIES may hold lines that override the broker's settings.
# KAFKA_CLASSPATH adds broker plugins, such as a topic creation policy.
set -euo pipefail

script_directory=$(cd "$(dirname "$0")" && pwd)
cache_directory=$(cd "$script_directory/../.." && pwd)/.kafka
port=${KAFKA_PORT:-9092}
controller_port=${KAFKA_CONTROLLER_PORT:-$((port + 1))}
dir=${KAFKA_DIR:-$cache_directory/$port}
jars=$cache_directory/jars-$(cksum <"$script_directory/pom.xml" | cut -d' ' -f1)
classpath="$jars/*${KAFKA_CLASSPATH:+:$KAFKA_CLASSPATH}"

fail() {
  echo "kafka.sh: $*" >&2
  exit 1
}

is_running() {
  [[ -f $dir/pid ]] && ps -p "$(cat "$dir/pid")" -ww -o args= | grep -q 'kafka\.Kafka'
}

fetch_jars() {
  [[ -d $jars ]] && return
  command -v mvn >/dev/null || fail "install Maven (apt-get install maven, or brew install maven)"
  echo "Fetching Apache Kafka with Maven"
  mvn -q -B -f "$script_directory/pom.xml" dependency:copy-dependencies -DoutputDirectory="$jars.$$"
  [[ -d $jars ]] || mv "$jars.$$" "$jars"
}

write_properties() {
  cat >"$dir/server.properties" <<END
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$controller_port
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller_port
advertised.listeners=PLAINTEXT://127.0.0.1:$port
log.dirs=$dir/data
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=4
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
broker.session.timeout.ms=3000
broker.heartbeat.interval.ms=500
${KAFKA_PROPERTIES:-}
END
}

start() {
  if is_running; then
    echo "Kafka is already running on 127.0.0.1:$port"
    return
  fi
  local java_version
  java_version=$(java -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p') || true
  ((${java_version:-0} >= 17)) ||
    fail "install Java 17 or later (apt-get install default-jre-headless, or brew install openjdk)"
  fetch_jars
  mkdir -p "$dir"
  write_properties
  if [[ ! -f $dir/data/meta.properties ]]; then
    java -cp "$classpath" kafka.tools.StorageTool format --cluster-id touchline-local-kafka-1 \
      --config "$dir/server.properties" "$@" >"$dir/log" 2>&1 || fail "cannot format $dir: see $dir/log"
  fi
  : >"$dir/log"
  nohup java -Xmx512m -cp "$classpath" kafka.Kafka "$dir/server.properties" >>"$dir/log" 2>&1 </dev/null &
  echo $! >"$dir/pid"
  for _ in $(seq 1200); do
    if grep -q 'Kafka Server started' "$dir/log"; then
      echo "Kafka is running on 127.0.0.1:$port"
      return
    fi
    grep -q 'Address already in use' "$dir/log" && fail "port $port or $controller_port is in use"
    kill -0 $! 2>/dev/null || break
    sleep 0.1
  done
  fail "Kafka did not start: see $dir/log"
}

stop() {
  if is_running; then
    kill "$(cat "$dir/pid")"
    for _ in $(seq 200); do
      is_running || break
      sleep 0.1
    done
    if is_running; then kill -KILL "$(cat "$dir/pid")"; fi
  fi
  rm -f "$dir/pid"
  echo "Kafka is stopped"
}

case ${1:-} in
  fetch) fetch_jars ;;
  start | stop) "$@" ;;
  *) fail "the first argument must be start, stop or fetch; got '${1:-}'" ;;
esac
