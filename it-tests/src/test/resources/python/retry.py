"""Writes one record with kafka-python, and logs each error that it retries."""
import logging
import sys

from kafka import KafkaProducer

logging.basicConfig(level=logging.WARNING)
producer = KafkaProducer(bootstrap_servers=sys.argv[1], acks="all", retries=10000, request_timeout_ms=300000,
                         connections_max_idle_ms=600000)
producer.send(sys.argv[2], b"python").get(300)
producer.close()
