"""A member of the group "g". It reports each event on a line, and goes on only when it has been answered."""
import signal
import sys

from confluent_kafka import Consumer, KafkaException

leaving = []
signal.signal(signal.SIGTERM, lambda *_: leaving.append(True))


def report(event, values):
    print(event, *values, flush=True)
    sys.stdin.readline()


def reporting(event):
    return lambda _, partitions: report(event, (each.partition for each in partitions))


consumer = Consumer({"bootstrap.servers": sys.argv[1], "group.id": "g", "group.protocol": "consumer", "client.id": "librdkafka",
                     "auto.offset.reset": "earliest", "enable.auto.commit": False, "reconnect.backoff.max.ms": 200,
                     "topic.metadata.refresh.interval.ms": 1000})
consumer.subscribe(["^ord.*"], on_assign=reporting("assigned"), on_revoke=reporting("revoked"), on_lost=reporting("revoked"))
while not leaving:
    # poll() runs no callback after it has taken a record, so a record is reported while its partition is owned.
    record = consumer.poll(0.1)
    if record is not None and not record.error():
        report("read", [record.value().decode()])
        try:
            consumer.commit(record)
        except KafkaException:
            pass  # The partition's next owner reads the record again.
consumer.close()
