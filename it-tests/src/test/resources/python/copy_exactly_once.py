"""Copies partition 0 of "input" to "python" until it is killed, in transactions that also hold its offsets."""
import sys

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

servers, transactional_id = sys.argv[1:]
producer = Producer({"bootstrap.servers": servers, "transactional.id": transactional_id})


def retrying(call, *arguments):
    while True:
        try:
            return call(*arguments)
        except KafkaException as failure:
            if not failure.args[0].retriable():
                raise


def copy_from_the_committed_offset():
    consumer = Consumer({"bootstrap.servers": servers, "group.id": "python", "auto.offset.reset": "earliest",
                         "enable.auto.commit": False})
    consumer.assign([TopicPartition("input", 0)])
    try:
        while True:
            records = [record for record in consumer.consume(100, 0.1) if not record.error()]
            if records:
                producer.begin_transaction()
                for record in records:
                    producer.produce("python", record.value(), record.key())
                position = [TopicPartition("input", 0, records[-1].offset() + 1)]
                retrying(producer.send_offsets_to_transaction, position, consumer.consumer_group_metadata())
                retrying(producer.commit_transaction)
    finally:
        consumer.close()


retrying(producer.init_transactions)
while True:
    try:
        copy_from_the_committed_offset()
    except KafkaException as error:
        if not error.args[0].txn_requires_abort():
            raise
        retrying(producer.abort_transaction)
