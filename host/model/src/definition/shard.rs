//! The databases that a source is split over.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Source;
use crate::{Template, url::address_in};

/// A shard's URL, or a table that says more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ShardEntry {
    Url(Template),
    Table(ShardTable),
}

/// One of several databases that hold the same source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShardTable {
    /// The URL of its database.
    pub url: Template,
    /// Identifies its checkpoints, so that its URL can change. Default: the URL's host, port and database as they
    /// are written, or the variable's name for `${NAME}`.
    #[serde(default)]
    pub name: Option<String>,
    /// The node that should read it. Default: the pipeline's `node`.
    #[serde(default)]
    pub node: Option<String>,
    /// Whether it gets no more rows. Runs then leave it alone, and only rebuilds read it.
    #[serde(default)]
    pub retired: bool,
}

/// A database that a source is read from. A source without `shards` has one, whose name is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shard {
    pub name: String,
    /// Default: the metrics database.
    pub url: Option<Template>,
    pub node: Option<String>,
    pub retired: bool,
}

impl Source {
    /// Never empty.
    pub fn shards(&self) -> Vec<Shard> {
        match self.is_sharded() {
            true => self.shards.iter().map(ShardEntry::shard).collect(),
            false => vec![Shard { url: self.database.clone(), ..Shard::default() }],
        }
    }

    pub fn is_sharded(&self) -> bool {
        !self.shards.is_empty()
    }

    /// Whether the identity of each row that is counted is kept, in case it is read again from another shard.
    pub fn follows_moves(&self) -> bool {
        self.is_sharded() && !self.identity.is_empty() && !self.capabilities().updates
    }
}

impl ShardEntry {
    pub fn url_mut(&mut self) -> &mut Template {
        let (Self::Url(url) | Self::Table(ShardTable { url, .. })) = self;
        url
    }

    fn shard(&self) -> Shard {
        match self.clone() {
            Self::Url(url) => Shard { name: name_of(&url.0), url: Some(url), ..Shard::default() },
            Self::Table(ShardTable { url, name, node, retired }) => {
                Shard { name: name.unwrap_or_else(|| name_of(&url.0)), url: Some(url), node, retired }
            }
        }
    }
}

/// Leaves out the account and the options, which can change while the database stays the same.
fn name_of(url: &str) -> String {
    let address = address_in(url);
    let variable = address.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).filter(|it| !it.contains('}'));
    variable.unwrap_or(address).to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_default_name_has_no_secret() {
        for (url, name) in [
            ("postgres://app:s@cret@eu.db:5432/shop?password=x", "eu.db:5432/shop"),
            ("postgres://eu.db/shop", "eu.db/shop"),
            ("postgres://app:${PASSWORD}@${HOST}/shop", "${HOST}/shop"),
            ("${SHARD_1}", "SHARD_1"),
        ] {
            assert_eq!(super::name_of(url), name);
        }
    }
}
