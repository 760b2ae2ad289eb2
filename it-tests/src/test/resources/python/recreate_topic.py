"""Writes three records, makes the topic anew on another node or the same, and writes three more. Prints their offsets."""
import sys

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

servers, topic, second_node = sys.argv[1:]
admin = AdminClient({"bootstrap.servers": servers})
producer = Producer({"bootstrap.servers": servers, "enable.idempotence": True})
for node in 1, int(second_node):
    admin.create_topics([NewTopic(topic, 1, replica_assignment=[[node]])])[topic].result()
    for _ in range(3):
        producer.produce(topic, "value", on_delivery=lambda error, record: print(error or record.offset()))
        producer.flush(60)
    admin.delete_topics([topic])[topic].result()
