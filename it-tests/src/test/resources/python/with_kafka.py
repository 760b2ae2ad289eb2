"""Writes ten records, and reads five with each of two consumers of one group."""
import itertools
import sys

from kafka import KafkaConsumer, KafkaProducer

servers, topic = sys.argv[1].split(","), sys.argv[2]
producer = KafkaProducer(bootstrap_servers=servers, acks="all", compression_type="gzip")
for number in range(10):
    producer.send(topic, str(number).encode()).get(60)
producer.close()

for _ in range(2):
    consumer = KafkaConsumer(topic, bootstrap_servers=servers, group_id=topic, auto_offset_reset="earliest",
                             enable_auto_commit=False, max_poll_records=1)
    print(*(record.value.decode() for record in itertools.islice(consumer, 5)))
    consumer.commit()
    consumer.close()
