//! A topic gets each row at least once, always under the same id.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::TcpListener,
    thread,
};

use serde_json::{Value, json};

use super::{
    Fixture, SOURCE,
    broker::{Behaviour, Broker, mutual_tls},
};
use crate::support::{Child, Topic, need_program};

fn output(topic: &Topic, kafka: &str, more: &str) -> String {
    format!("outputs.feed = {{ kafka = {{ brokers = '${{BROKERS}}', topic = '{}'{kafka} }}{more} }}", topic.name)
}

fn fixture(topic: &Topic, lines: &[&str]) -> Fixture {
    let it = Fixture::new(lines);
    it.project.env("BROKERS", &topic.brokers);
    it
}

/// The records by their ids. Those with one id must be the same in every way.
#[track_caller]
fn by_id(records: &[Value]) -> BTreeMap<&str, &Value> {
    let mut unique = BTreeMap::new();
    for record in records {
        assert_eq!(*unique.entry(record["headers"]["millrace-id"].as_str().unwrap()).or_insert(record), record);
    }
    unique
}

fn row_ids<'a>(records: impl IntoIterator<Item = &'a Value>) -> Vec<i64> {
    let mut ids: Vec<_> = records.into_iter().map(|record| record["value"]["id"].as_i64().unwrap()).collect();
    ids.sort();
    ids
}

#[test]
fn a_message_that_is_sent_again_after_a_kill_has_the_same_id() {
    let Some(topic) = Topic::create() else { return };
    let it = fixture(&topic, &[SOURCE, &output(&topic, ", message_key = ['n'], max_message_size = '2KiB'", "")]);
    it.kill("sink.before_commit", &["run"]);
    it.kill("sink.after_commit", &["run"]);
    assert_eq!(topic.records().len(), 0);
    it.kill("export.delivered", &["run"]);
    // What was sent must not depend on what the source has by now.
    it.db.execute("update events set n = 0; select add(5)");
    it.run(&["run"]).success();
    it.run(&["run"]).success();

    let records = topic.records();
    assert_eq!(records.len(), 60 + 60 + 5);
    assert_eq!(row_ids(by_id(&records).into_values()), (1..=65).collect::<Vec<_>>());
    let second = records.iter().find(|record| record["value"]["id"] == 2).unwrap();
    assert_eq!(second["value"], json!({ "id": 2, "tenant": "b", "at": "2020-01-01T07:00:00Z", "n": 1 }));
    assert_eq!(second["headers"]["millrace-output"], "out/events/feed");
    let keys = ["0", "1", "2", "3", "17", "42", "58", "59"];
    let ours = keys.map(|key| records.iter().find(|record| record["key"] == key).unwrap()["partition"].clone());
    assert_eq!(topic.partitions_of(&keys), ours);
    assert_eq!(it.db.value("select count(*) from millrace.export_messages"), "0");

    it.db.execute("insert into events (tenant) values (repeat('x', 2000))");
    it.run(&["run"]).failure(1).says("would pass `max_message_size`");
}

#[test]
fn messagepack_holds_values_exactly_and_a_row_that_leaves_has_no_value() {
    let Some(topic) = Topic::create() else { return };
    let source = "source = { table = 'things', cursor = 'version', mode = 'updated', where = 'shown' }";
    let it = fixture(&topic, &[source, &output(&topic, ", format = 'msgpack'", ", key = ['id', 'kind']")]);
    it.db.execute(
        r#"create table things (id bigint, kind text, version serial, shown bool, amount numeric, ratio float8,
                                data bytea, doc jsonb, list bytea[], primary key (id, kind));
           insert into things values (9007199254740993, 'é"', default, true, 1.5, 0.1, '\x00ff', '{"a": [1]}', '{"\\x01",null}'),
                                     (2, 'b', default, false, null, null, null, null, null)"#,
    );
    it.run(&["run"]).success();
    it.db.execute("update things set version = default, shown = false where shown");
    it.run(&["run"]).success();
    let records = topic.records();
    let key = r#"[9007199254740993,"é\""]"#;
    let value = json!({
        "id": 9007199254740993_i64, "kind": "é\"", "version": 1, "shown": true, "amount": "1.5", "ratio": 0.1,
        "data": { "bytes": "00ff" }, "doc": { "a": [1] }, "list": [{ "bytes": "01" }, null],
    });
    let seen: Value = records.iter().map(|record| json!([record["key"], record["value"]])).collect();
    assert_eq!(seen, json!([[key, value], [key, null]]));
}

#[test]
fn a_reset_sends_its_rows_again_in_a_later_epoch_and_a_comparison_sends_nothing() {
    let Some(topic) = Topic::create() else { return };
    let feed = output(&topic, "", "");
    let it = fixture(&topic, &[SOURCE, &feed]);
    it.run(&["run"]).success();
    it.run(&["verify"]).failure(1).says("a topic is not read back");
    it.define("", &[SOURCE, &feed, "[pipelines.later]\nafter = ['events']", SOURCE, "outputs.all.table = 'copy'"]);
    it.run(&["run"]).success();
    it.run(&["verify"]).success().says("output `feed` is not compared");
    it.kill("rebuild.before_commit", &["run", "--reset"]);
    it.run(&["run"]).success();
    assert_eq!(topic.records().len(), 60);

    it.run(&["run", "--reset"]).success();
    it.run(&["run", "--reset", "--tenant", "a"]).success();
    it.db.execute("select add(1)");
    it.run(&["run"]).success();
    let (records, mut groups) = (topic.records(), BTreeMap::new());
    for headers in by_id(&records).into_values().map(|record| &record["headers"]) {
        let epoch: i64 = headers["millrace-epoch"].as_str().unwrap().parse().unwrap();
        *groups.entry((epoch, headers["millrace-reset"].as_str().unwrap_or(""))).or_insert(0) += 1;
    }
    let (whole, tenant) = (r#"{"from":null,"to":null}"#, r#"{"tenant":"a","from":null,"to":null}"#);
    let counts: Vec<_> = groups.iter().map(|((_, reset), count)| (*reset, *count)).collect();
    assert_eq!(counts, [("", 60), (whole, 60), ("", 1), (tenant, 20)]);
    assert_eq!(groups.keys().map(|(epoch, _)| epoch).collect::<BTreeSet<_>>().len(), 3);

    it.define("", &[SOURCE, &feed.replace("outputs.feed", "outputs.renamed")]);
    it.run(&["run"]).failure(1).says("already has messages, but output `renamed` has no checkpoint");
    it.run(&["run", "--adopt"]).success();
    it.db.execute("select add(1)");
    it.run(&["run"]).success();
    assert_eq!(topic.records().len(), records.len() + 1);
}

#[test]
fn brokers_that_are_down_hold_back_no_table_and_lose_no_row() {
    let Some(topic) = Topic::create() else { return };
    let down = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = down.local_addr().unwrap().to_string();
    thread::spawn(move || down.incoming().for_each(drop));
    let it = fixture(&topic, &[]);
    let login = ", sasl = { mechanism = 'PLAIN', user = 'app', password = 'hush-hush' }";
    it.define("retries = 1", &[SOURCE, &output(&topic, login, ""), "outputs.all.table = 'copy'"]);
    it.project.env("BROKERS", &address);
    it.run(&["run"]).failure(1).says(&format!("topic {}: ", topic.name)).never_says("hush");
    it.db.execute("select add(5)");
    it.run(&["run"]).failure(1);
    let waiting = "select (select count(*) from copy), sum(cardinality(keys)) from millrace.export_messages";
    assert_eq!(it.db.value(waiting), "65|60");
    assert!(!it.db.value("select schema_to_xml('millrace', true, false, '')").contains("hush"));

    it.project.env("BROKERS", &topic.brokers);
    it.define("", &[SOURCE, &output(&topic, "", "").replace(&topic.name, "millrace-test-missing")]);
    it.run(&["check"]).failure(2).says("there is no topic `millrace-test-missing`");
    it.define("", &[SOURCE, &output(&topic, "", ""), "outputs.all.table = 'copy'"]);
    it.run(&["run"]).success();
    assert_eq!(row_ids(&topic.records()), (1..=65).collect::<Vec<_>>());
}

/// Sends the rows in many small batches.
fn feed(broker: &Broker, more: &str) -> String {
    format!(
        "outputs.feed.kafka = {{ brokers = '127.0.0.1:{}', topic = 't', max_message_size = '2KiB'{more} }}",
        broker.port
    )
}

#[test]
fn neither_a_quota_nor_a_lost_reply_repeats_a_record() {
    for behaviour in [
        Behaviour { throttle_ms: 20, ..Behaviour::default() },
        Behaviour { unanswered_write: Some(2), ..Behaviour::default() },
        Behaviour { throttle_ms: 20, lacks_producer_ids: true, ..Behaviour::default() },
    ] {
        let broker = Broker::start(behaviour.clone());
        let it = Fixture::new(&[SOURCE, &feed(&broker, "")]);
        let outcome = it.run(&["run"]).success();
        assert_eq!(outcome.stderr.contains("a lost reply can repeat records"), behaviour.lacks_producer_ids);
        assert_eq!(broker.log().records, 60);
        assert!(broker.log().writes > 2);
    }
}

#[test]
fn a_client_certificate_is_shown_to_brokers_that_are_trusted() {
    let Some(_) = need_program("openssl") else { return };
    let it = Fixture::new(&[]);
    let certificates = "new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$1 \
                                            -keyout $1.key -out $1.pem \"${@:2}\"; }
        new ca; new stranger
        for name in broker client; do
            new $name -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1
        done";
    Child::spawn(it.project.shell(certificates)).wait().success();
    let broker = Broker::start(Behaviour { tls: Some(mutual_tls(it.project.dir())), ..Behaviour::default() });
    let shown = ", certificate = { file = 'client.pem', key_file = 'client.key' }";
    let define = |tls: &str| it.define("retries = 0", &[SOURCE, &feed(&broker, tls)]);

    define(", ca_file = 'ca.pem'");
    it.run(&["run"]).failure(1).says("topic t: ");
    for untrusting in [shown.to_owned(), format!(", ca_file = 'stranger.pem'{shown}")] {
        define(&untrusting);
        it.run(&["run"]).failure(1).says("UnknownIssuer");
    }
    define(", ca_file = 'missing.pem'");
    it.run(&["check"]).failure(2).says("missing.pem");
    assert_eq!(broker.log().records, 0);
    define(&format!(", ca_file = 'ca.pem'{shown}"));
    it.run(&["run"]).success();
    assert_eq!(broker.log().records, 60);
}

#[test]
fn a_password_is_proved_by_scram_and_check_names_a_wrong_one() {
    let broker = Broker::start(Behaviour { password: Some("hush,=hush"), ..Behaviour::default() });
    let login = ", sasl = { mechanism = 'SCRAM-SHA-512', user = 'app', password = '${PASSWORD}' }";
    let it = Fixture::new(&[SOURCE, &feed(&broker, login)]);
    it.project.env("PASSWORD", "hush");
    it.run(&["check"]).failure(2).says("signing in failed: wrong credentials").never_says("hush");
    it.project.env("PASSWORD", "hush,=hush");
    it.run(&["run"]).success();
    assert_eq!(broker.log().records, 60);
}
