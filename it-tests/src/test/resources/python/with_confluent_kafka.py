"""Writes ten records, and reads five with each of two consumers of one group."""
import sys

from confluent_kafka import Consumer, Producer

servers, topic = sys.argv[1:]
producer = Producer({"bootstrap.servers": servers, "enable.idempotence": True})
for number in range(10):
    producer.produce(topic, str(number))
assert producer.flush(60) == 0

for _ in range(2):
    consumer = Consumer({"bootstrap.servers": servers, "group.id": topic, "auto.offset.reset": "earliest",
                         "enable.auto.commit": False})
    consumer.subscribe([topic])
    records = consumer.consume(5, 60)
    print(*(record.value().decode() for record in records))
    consumer.commit(records[-1], asynchronous=False)
    consumer.close()
