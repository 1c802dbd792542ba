//! What follows a run: its hook, its history, and who is told.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Span, Template};

/// What follows each run or reset that succeeds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OnSuccess {
    /// Statements for the metrics database, as the last part of the run. If they fail, so does the run.
    pub sql: Option<String>,
    /// A URL that is sent the run, as a destination is.
    pub url: Option<Template>,
    /// The key that signs what `url` is sent. It must come from a variable.
    pub secret: Option<Template>,
}

/// How much of the past is kept. Each pipeline's last run always is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    /// How long runs are kept, and events that could not be sent.
    pub keep: Span,
    /// The most runs kept for each pipeline, kind and state, so that successes never push out an error or a reset.
    #[schemars(range(min = 1))]
    pub runs: u32,
    /// The most events that wait for one destination. The oldest are dropped.
    #[schemars(range(min = 1))]
    pub unsent: u32,
}

impl Default for History {
    fn default() -> Self {
        Self { keep: Span::seconds(30 * 86_400), runs: 10_000, unsent: 100_000 }
    }
}

/// Where events are published: a `url` or `kafka`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Destination {
    /// A URL that each event is posted to.
    #[serde(default)]
    pub url: Option<Template>,
    /// The key that signs what `url` is sent. Default: it is not signed.
    #[serde(default)]
    pub secret: Option<Template>,
    /// A topic that each event is written to.
    #[serde(default)]
    pub kafka: Option<KafkaDestination>,
    /// How much is said of a run.
    #[serde(default)]
    pub format: EventFormat,
    /// What it is told of. Default: `run`, or with `when` nothing else.
    #[serde(default)]
    pub events: Option<Vec<EventKind>>,
    /// Conditions of a pipeline. It is told once when one begins, and once when it ends.
    #[serde(default)]
    pub when: Option<Conditions>,
}

impl Destination {
    pub fn event_kinds(&self) -> Vec<EventKind> {
        self.events.clone().unwrap_or_else(|| if self.when.is_some() { Vec::new() } else { vec![EventKind::Run] })
    }
}

/// What can be wrong with a pipeline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Conditions {
    /// Its last run, or its retention, has failed.
    pub failed: bool,
    /// Its metrics are stale.
    pub stale: bool,
    /// It has not caught up with its source for this long, and is neither paused nor disabled.
    pub lag: Option<Span>,
}

/// A Kafka topic for events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KafkaDestination {
    /// `host:port` of one or more brokers, with commas between.
    pub brokers: Template,
    /// The topic, which must exist.
    pub topic: String,
    /// Whether to use TLS, trusting what the system trusts.
    #[serde(default)]
    pub tls: bool,
    /// A PEM file of the authorities to trust in place of those. It turns TLS on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_file: Option<Template>,
    /// A certificate to show to the brokers. It turns TLS on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificate: Option<ClientCertificate>,
    /// How to sign in. Default: not at all.
    #[serde(default)]
    pub sasl: Option<KafkaLogin>,
}

/// A client certificate, in files whose paths are relative to the project file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClientCertificate {
    /// A PEM file with the certificate, and then any intermediate ones.
    pub file: Template,
    /// A PEM file with its private key, not encrypted.
    pub key_file: Template,
}

/// A SASL account.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KafkaLogin {
    /// The mechanism that the brokers expect.
    pub mechanism: SaslMechanism,
    /// The account's name.
    pub user: Template,
    /// Its password.
    pub password: Template,
}

/// A way to prove a password.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SaslMechanism {
    #[serde(rename = "PLAIN")]
    Plain,
    #[serde(rename = "SCRAM-SHA-256")]
    ScramSha256,
    #[serde(rename = "SCRAM-SHA-512")]
    ScramSha512,
}

/// How much is said of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventFormat {
    /// Its source, target, rows, size and times.
    #[default]
    Default,
    /// Also the times of each stage.
    Extended,
}

/// Something that a destination can be told of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    /// A run or reset has ended, in any state.
    Run,
    /// A named chain of runs has started or finished.
    Chain,
    /// A server has checked itself.
    SelfCheck,
}

crate::shown_by_name!(EventKind);
