//! A topic of a test's own: on the broker that `MILLRACE_TEST_KAFKA_BROKERS` names, or else on librdkafka's mock,
//! which speaks Kafka's protocol on loopback.

use std::{env, ffi::OsString, process::Command};

use serde_json::Value;

use super::{Child, need, wait_for};

pub struct Topic {
    pub name: String,
    pub brokers: String,
    python: OsString,
    _broker: Child,
}

impl Topic {
    /// Gives `None` if the test is to be skipped.
    pub fn create() -> Option<Self> {
        let python = need_python("MILLRACE_TEST_KAFKA_PYTHON", "confluent_kafka, msgpack")?;
        let name = format!("millrace-test-{:016x}", rand::random::<u64>());
        let mut command = script(&python, "serve", &name);
        command.args(env::var_os("MILLRACE_TEST_KAFKA_BROKERS"));
        let mut broker = Child::spawn(command);
        wait_for("the broker", || broker.stdout().ends_with('\n') || !broker.is_running());
        assert!(broker.is_running(), "the topic was not created");
        Some(Self { name, brokers: broker.stdout().trim().to_owned(), python, _broker: broker })
    }

    /// Every record so far, each partition's in order, with its `partition`, `time`, `headers`, `key` and `value`.
    /// Bytes in a value are shown as `{ "bytes": HEX }`.
    #[track_caller]
    pub fn records(&self) -> Vec<Value> {
        self.ask("read", &[])
    }

    /// The partitions in which the Java client would put some keys. It adds a record for each.
    #[track_caller]
    pub fn partitions_of(&self, keys: &[&str]) -> Vec<Value> {
        self.ask("route", keys)
    }

    #[track_caller]
    fn ask(&self, what: &str, arguments: &[&str]) -> Vec<Value> {
        let mut command = script(&self.python, what, &self.name);
        command.arg(&self.brokers).args(arguments);
        Child::spawn(command).wait().success().stdout.lines().map(|line| line.parse().unwrap()).collect()
    }
}

fn script(python: &OsString, what: &str, topic: &str) -> Command {
    let mut command = Command::new(python);
    command.args(["-c", include_str!("kafka.py"), what, topic]);
    command
}

/// The Python that `variable` names, or else `python3`, if it has some modules. See [`need`].
#[track_caller]
pub fn need_python(variable: &str, modules: &str) -> Option<OsString> {
    let python = env::var_os(variable).unwrap_or("python3".into());
    let tried = Command::new(&python).args(["-c", &format!("import {modules}")]).output();
    let found = tried.is_ok_and(|output| output.status.success()).then_some(python);
    need(found.ok_or(format!("Python cannot import {modules}; name one that can in {variable}")))
}
