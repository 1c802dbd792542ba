"""Makes a topic and reads it, with a client that owes nothing to the code under test.

serve TOPIC [BROKERS]   creates the topic, prints the brokers' address, and waits to be ended
read TOPIC BROKERS      prints each record as a line of JSON
route TOPIC BROKERS     prints the partition that the Java client's rule gives each further argument
"""

import json
import signal
import sys

import msgpack
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

PATIENCE = 60
# As many as the mock gives a topic.
PARTITIONS = 4


def serve(topic, brokers=None):
    if brokers:
        client = AdminClient({"bootstrap.servers": brokers})
        client.create_topics([NewTopic(topic, PARTITIONS)])[topic].result(PATIENCE)
    else:
        # A broker on loopback lives as long as this client. Asking for a topic creates it.
        client = Producer({"test.mock.num.brokers": 1, "log_level": 3})
        broker = next(iter(client.list_topics(topic, timeout=PATIENCE).brokers.values()))
        brokers = f"{broker.host}:{broker.port}"
    print(brokers, flush=True)
    signal.pause()


def read(topic, brokers):
    consumer = Consumer(
        {"bootstrap.servers": brokers, "group.id": "test", "enable.auto.commit": False, "fetch.wait.max.ms": 10}
    )
    partitions = [TopicPartition(topic, partition, 0) for partition in range(PARTITIONS)]
    count = sum(consumer.get_watermark_offsets(partition, timeout=PATIENCE)[1] for partition in partitions)
    consumer.assign(partitions)
    for _ in range(count):
        record = consumer.poll(PATIENCE)
        headers = {name: value.decode() for name, value in record.headers()}
        decode = msgpack.unpackb if headers.get("content-type") == "application/vnd.msgpack" else json.loads
        shown = {
            "partition": record.partition(),
            "time": record.timestamp()[1],
            "headers": headers,
            "key": None if record.key() is None else record.key().decode(),
            "value": None if record.value() is None else decode(record.value()),
        }
        print(json.dumps(shown, default=lambda data: {"bytes": data.hex()}))


def route(topic, brokers, *keys):
    producer = Producer({"bootstrap.servers": brokers, "partitioner": "murmur2"})
    for key in keys:
        producer.produce(topic, key=key, value="null", on_delivery=lambda _, record: print(record.partition()))
        producer.flush(PATIENCE)


{"serve": serve, "read": read, "route": route}[sys.argv[1]](*sys.argv[2:])
