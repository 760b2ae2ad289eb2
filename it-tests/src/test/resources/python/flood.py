"""Writes to a topic or reads it as fast as librdkafka can, until it is killed. Arguments: SERVERS TOPIC produce|consume.

Each second it prints how many bytes of values have been acknowledged or read so far.
"""
import sys
import time

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

servers, topic, direction = sys.argv[1:]
settings = {"bootstrap.servers": servers, "client.id": "flood", "log_level": 0}
total = 0
printed = 0


def count(error, message):
    global total
    if error:
        sys.exit(str(error))
    total += len(message)


def report():
    global printed
    if time.monotonic() - printed >= 1:
        printed = time.monotonic()
        print(total, flush=True)


if direction == "produce":
    producer = Producer({**settings, "queue.buffering.max.kbytes": 32768})
    value = bytes(1024)
    while True:
        try:
            producer.produce(topic, value, on_delivery=count)
        except BufferError:
            producer.poll(0.1)
            report()
else:
    consumer = Consumer({**settings, "group.id": "flood", "enable.auto.commit": False})
    partitions = consumer.list_topics(topic).topics[topic].partitions
    consumer.assign([TopicPartition(topic, index, OFFSET_BEGINNING) for index in partitions])
    while True:
        for each in consumer.consume(1000, 0.1):
            count(each.error(), each)
        report()
