//! The rules of a source of files. Its pattern may hold variables, so the engine checks that.

use millrace_model::{
    Place, Type,
    definition::{Files, Mode, Pipeline},
};

use super::Check;

impl Check {
    pub(super) fn files(&mut self, pipeline: &Pipeline, place: &Place) {
        let Some(files) = &pipeline.source.files else { return };
        let source = &pipeline.source;
        // By their names in the format, so that this list is all that a new key for tables needs.
        let written = serde_json::json!(source);
        let is_given = |key: &str| match key {
            "mode" => source.mode != Mode::Append,
            "delay" => !source.delay.0.is_zero(),
            _ => !written[key].is_null() && ![serde_json::json!([]), serde_json::json!({})].contains(&written[key]),
        };
        for key in ["table", "query", "database", "shards", "mode", "cursor", "identity", "delay", "window"] {
            if is_given(key) {
                let help = format!("remove `{key}`; a ledger of files says what has been read");
                self.fail(&place.at("source").at(key), format!("a source of `files` takes no `{key}`"), help);
            }
        }
        if pipeline.retention.as_ref().is_some_and(|retention| retention.raw.is_some()) {
            let place = place.at("retention").at("raw");
            let help = "set `keep_done` under `files` instead";
            self.fail(&place, "a source of `files` has no raw rows to remove", help);
        }

        let (Files::Inbox(inbox), place) = (files, place.at("source").at("files")) else { return };
        if inbox.poll.0.is_zero() {
            self.fail(&place.at("poll"), "`poll` is zero", "give a time such as `15s`");
        }
        if inbox.marker.as_ref().is_some_and(|marker| marker.trim().is_empty() || marker.contains('/')) {
            self.fail(&place.at("marker"), "this is not the ending of a name", "give one such as `.ok`");
        }
        if inbox.separator.as_ref().is_some_and(|separator| separator.len() != 1) {
            let help = "give one such as `\";\"`, or `\"\\t\"` for a tab";
            self.fail(&place.at("separator"), "a separator is one ASCII character", help);
        }
        let collectors = inbox.collector_names();
        if inbox.collectors.is_some() && collectors.is_empty() {
            self.fail(&place.at("collectors"), "`collectors` is empty", "name them, or leave the key out");
        }
        self.distinct(collectors.iter().map(String::as_str), &place.at("collectors"));
        for (name, ty) in &inbox.columns {
            let place = place.at("columns").at(name);
            if name.trim().is_empty() || name.contains('\0') {
                self.fail(&place, "this is not a column's name", "write it as the files have it");
            }
            self.0.extend(ty.parse::<Type>().err().map(|wrong| place.problem(wrong)));
        }
    }
}
