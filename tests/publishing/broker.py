"""A Kafka-protocol broker on loopback: prints its address, then the key and value of each record in a topic."""

import sys

from confluent_kafka import Consumer, Producer, TopicPartition

topic = sys.argv[1]
# The cluster lives as long as this client. Asking for a topic creates it.
host = Producer({"test.mock.num.brokers": 1})
broker = next(iter(host.list_topics(topic, timeout=60).brokers.values()))
address = f"{broker.host}:{broker.port}"
consumer = Consumer({"bootstrap.servers": address, "group.id": "test"})
partitions = host.list_topics(topic, timeout=60).topics[topic].partitions
consumer.assign([TopicPartition(topic, partition, 0) for partition in partitions])
print(address, flush=True)

while True:
    record = consumer.poll(1)
    if record is not None and record.error() is None:
        print(record.key().decode(), record.value().decode(), flush=True)
