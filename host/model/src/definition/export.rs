//! Outputs that leave the database: files in a folder, and messages in a topic.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ClientCertificate, FileFormat, KafkaDestination, KafkaLogin, Selection, yes};
use crate::{NumericForm, Size, Template, url::folder_name};

/// Files in a folder, which no other output writes. Each commit adds its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FilesOutput {
    /// A path relative to the project file, `s3://bucket/folder` or `sftp://user@host/folder`.
    pub folder: Template,
    /// How the files are written.
    #[serde(default = "parquet")]
    pub format: FileFormat,
    /// Whether text files are compressed with gzip. Parquet always compresses its own pages.
    #[serde(default)]
    pub gzip: bool,
    /// What gives each level of folders its `name=value`: a stored column, or a time bucket such as `day(at) as day`.
    #[serde(default)]
    pub partition_by: Vec<Selection>,
    /// Whether each row has the time of its commit, in a column `_modified`.
    #[serde(default = "yes")]
    pub last_modified: bool,
    /// About the size at which a commit begins another file.
    #[serde(default = "file_size")]
    pub file_size: Size,
    /// How Parquet stores some `numeric` columns: as `decimal(38, 4)` or the like, or as `text`. Default: as decimals.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub numeric: IndexMap<String, NumericForm>,
}

/// A Kafka topic, which is sent one message for each row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KafkaOutput {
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
    /// How a row is written.
    #[serde(default)]
    pub format: MessageFormat,
    /// The stored columns that make a message's key, and so choose its partition. Default: the output's key.
    #[serde(default)]
    pub message_key: Option<Vec<String>>,
    /// The most that the topic takes at once: its `max.message.bytes`.
    #[serde(default = "max_message_size")]
    pub max_message_size: Size,
}

/// How a row is written as a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MessageFormat {
    /// A JSON object.
    #[default]
    Json,
    /// A MessagePack map.
    Msgpack,
}

impl FilesOutput {
    /// Names the folder for people and in registrations, without the account and the options of its URL.
    pub fn label(&self) -> String {
        format!("folder {}", folder_name(&self.folder.0))
    }
}

impl KafkaOutput {
    /// Names the topic for people and in registrations. Its brokers may change.
    pub fn label(&self) -> String {
        format!("topic {}", self.topic)
    }

    pub fn destination(&self) -> KafkaDestination {
        let Self { brokers, topic, tls, ca_file, certificate, sasl, .. } = self.clone();
        KafkaDestination { brokers, topic, tls, ca_file, certificate, sasl }
    }
}

fn parquet() -> FileFormat {
    FileFormat::Parquet
}

fn file_size() -> Size {
    Size::mib(256)
}

/// A little below the brokers' own default.
fn max_message_size() -> Size {
    Size::mib(1)
}
