"""Commands that create the topics and report on the workers."""

from typing import Annotated

import typer

from touchline.cli import options

app = typer.Typer()


@app.command("topics")
def ensure_topics(
    partitions: Annotated[
        int | None,
        options.create_option(
            "partitions",
            "Partition count of every topic, which limits the number of workers. Existing topics "
            "are increased to it. By default they keep their count, and new topics get 12.",
            min=1,
            max=1000,
        ),
    ] = None,
    kafka: options.Kafka = options.KAFKA,
    prefix: options.Prefix = options.PREFIX,
) -> None:
    """Create the missing Kafka topics, and check the settings of the existing ones."""
    from touchline.cli.terminal import print_line, run_async
    from touchline.streams.kafka.admin import create_topics, set_partition_count
    from touchline.streams.kafka.topics import KafkaConfig

    cluster = KafkaConfig(kafka, prefix)
    if partitions:
        partition_count = run_async(set_partition_count(cluster, partitions))
    else:
        partition_count = run_async(create_topics(cluster))
    print_line(f"The {prefix}.* topics are ready, with {partition_count} partitions")


@app.command("status")
def show_status(
    kafka: options.Kafka = options.KAFKA, prefix: options.Prefix = options.PREFIX
) -> None:
    """Show the workers, their open matches and their lag."""
    from touchline.cli.terminal import print_line, run_async
    from touchline.streams.kafka.status import fetch_status
    from touchline.streams.kafka.topics import KafkaConfig

    workers, partitions = run_async(fetch_status(KafkaConfig(kafka, prefix)))
    match_count = sum(len(partition.matches) for partition in partitions)
    lag = sum(partition.lag for partition in partitions)
    print_line(f"workers: {len(workers)}, open matches: {match_count}, lag: {lag} messages")
    for worker in [*workers, None]:
        owned_partitions = [partition for partition in partitions if partition.worker == worker]
        if worker or owned_partitions:
            numbers = [partition.number for partition in owned_partitions]
            print_line(f"{worker or 'no worker'}: partitions {numbers}")
        for partition in owned_partitions:
            if partition.matches or partition.lag:
                names = " ".join(map(repr, partition.matches))
                print_line(f"  partition {partition.number}, lag {partition.lag}: {names}")
