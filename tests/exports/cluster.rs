//! The producer against a fake cluster of three brokers, which checks sequence numbers as Kafka does.

use std::{collections::BTreeMap, ops::Range};

use krafka::{
    error::ErrorCode,
    testing::{ApiKey, Control, FakeBroker},
};
use millrace_connectors::kafka::{Login, Producer, Record, Route};
use millrace_model::definition::SaslMechanism;

const KEYS: u32 = 11;

async fn cluster() -> FakeBroker {
    let cluster = FakeBroker::start_cluster(3).await.unwrap();
    cluster.create_topic("t", 3);
    for partition in 0..3 {
        cluster.set_leader("t", partition, partition);
    }
    cluster
}

/// Sends a few records in each batch.
fn producer(cluster: &FakeBroker, login: Option<Login>) -> Producer {
    Producer::new(&cluster.broker_addr(0).unwrap().to_string(), "t", None, login).unwrap().within(600)
}

fn records(numbers: Range<u32>) -> Vec<(Route, Record)> {
    let record = |number: u32| {
        let key = (number % KEYS).to_string().into_bytes();
        let value = Some(number.to_be_bytes().into());
        (Route::of(&key), Record { key: Some(key), value, headers: BTreeMap::new(), timestamp: Default::default() })
    };
    numbers.map(record).collect()
}

/// The topic has each number below `count` once, and those of one key in order.
#[track_caller]
fn assert_holds(cluster: &FakeBroker, count: u32) {
    let stored = cluster.all_records("t").unwrap();
    let mut numbers: Vec<u32> =
        stored.iter().map(|record| u32::from_be_bytes(record.value.as_deref().unwrap().try_into().unwrap())).collect();
    let mut expected: Vec<u32> = (0..count).collect();
    numbers.sort_by_key(|number| number % KEYS);
    expected.sort_by_key(|number| number % KEYS);
    assert_eq!(numbers, expected);
}

#[tokio::test]
async fn records_are_stored_once_and_in_order_whatever_befalls_a_write() {
    let cluster = cluster().await;
    let producer = producer(&cluster, None);
    let stored_then = |control| Control::ApplyThen(Box::new(control));
    let mut sent = 0;
    for fault in [
        Control::Disconnect,
        stored_then(Control::Disconnect),
        stored_then(Control::Error(ErrorCode::RequestTimedOut)),
        Control::Error(ErrorCode::NotEnoughReplicas),
        Control::Error(ErrorCode::UnknownProducerId),
    ] {
        cluster.on_times(ApiKey::Produce, 4, |_| Control::Pass);
        cluster.on_times(ApiKey::Produce, 2, move |_| fault.clone());
        producer.send(records(sent..sent + 100)).await.unwrap();
        sent += 100;
        assert_holds(&cluster, sent);
    }
}

#[tokio::test]
async fn records_follow_the_leaders_when_the_broker_that_was_named_fails() {
    let cluster = cluster().await;
    let producer = producer(&cluster, None);
    producer.send(records(0..100)).await.unwrap();
    cluster.crash(0);
    cluster.clear_requests();
    let elect = async {
        while cluster.request_count(ApiKey::Metadata) < 3 {
            tokio::task::yield_now().await;
        }
        cluster.set_leader("t", 0, 1);
        cluster.set_leader("t", 1, 2);
    };
    tokio::join!(producer.send(records(100..200)), elect).0.unwrap();
    producer.send(records(200..300)).await.unwrap();
    assert_holds(&cluster, 300);
}

#[tokio::test]
async fn refusals_that_only_a_person_can_end_are_named_and_not_tried_again() {
    let cluster = cluster().await;
    cluster.require_sasl_plain("app", "hush");
    let account = |mechanism, password: &str| {
        producer(&cluster, Some(Login { mechanism, user: "app".into(), password: password.into() }))
    };
    let right = || account(SaslMechanism::Plain, "hush");
    cluster.on_once(ApiKey::Produce, |_| Control::Error(ErrorCode::MessageTooLarge));
    cluster.on_once(ApiKey::Produce, |_| Control::Error(ErrorCode::TopicAuthorizationFailed));
    for (producer, message) in [
        (account(SaslMechanism::Plain, "hush-hush"), "signing in failed"),
        (account(SaslMechanism::ScramSha512, "hush"), "takes no SCRAM-SHA-512"),
        (right(), "`max.message.bytes`"),
        (right(), "do not let this account write"),
    ] {
        let error = producer.send(records(0..1)).await.unwrap_err();
        assert!(error.message.contains(message) && !error.message.contains("hush") && !error.is_transient, "{error}");
    }
    right().send(records(0..100)).await.unwrap();
    assert_holds(&cluster, 100);
}
