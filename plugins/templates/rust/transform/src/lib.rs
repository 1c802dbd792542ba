//! Makes one row for each of a row's tags.

use millrace_plugin::types::Text;
use millrace_plugin::{Batch, Error, Input, Output, Result, Rows, Setup, Transform};

/// The step's `with` table.
#[derive(serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    separator: String,
}

impl Default for Settings {
    fn default() -> Self {
        let separator = ",".into();
        Self { separator }
    }
}

struct SplitTags {
    tags: Input<Text>,
    tag: Output<Text>,
    separator: String,
}

impl Transform for SplitTags {
    fn open(setup: &mut Setup) -> Result<Self> {
        let Settings { separator } = setup.settings()?;
        if separator.is_empty() {
            return Err(Error::settings("separator is empty"));
        }
        setup.remove("tags")?;
        Ok(Self {
            tags: setup.read("tags")?,
            tag: setup.write("tag"),
            separator,
        })
    }

    fn transform(&mut self, batch: &Batch, out: &mut Rows) -> Result<()> {
        for (row, tags) in batch.get(self.tags).iter().enumerate() {
            for piece in tags.unwrap_or_default().split(&self.separator) {
                let tag = piece.trim_matches(' ');
                if !tag.is_empty() {
                    // The new row gets its other columns from this one.
                    out.begin_row(row);
                    out.push(self.tag, tag);
                }
            }
        }
        Ok(())
    }
}

millrace_plugin::export!(transform: SplitTags);
