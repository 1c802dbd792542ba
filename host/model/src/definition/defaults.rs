//! Writing a definition without the keys that have their default, so that a release which adds a key still stores what
//! an older one can read.

use serde::Deserialize;
use serde_json::Value;

use super::Pipeline;

impl Pipeline {
    /// It reads back as an equal pipeline, with its keys in the same order.
    pub fn to_json_without_defaults(&self) -> String {
        let mut json = serde_json::to_value(self).expect("a definition is plain data");
        self.prune(&mut json, "");
        json.to_string()
    }

    /// Removes each key under `pointer` that makes no difference.
    fn prune(&self, root: &mut Value, pointer: &str) {
        let keys: Vec<String> = match root.pointer(pointer) {
            Some(Value::Object(members)) => members.keys().cloned().collect(),
            Some(Value::Array(items)) => (0..items.len()).map(|index| index.to_string()).collect(),
            _ => return,
        };
        for key in keys {
            let mut trial = root.clone();
            let removed = trial.pointer_mut(pointer).and_then(|parent| parent.as_object_mut()?.shift_remove(&key));
            if removed.is_some() && Self::deserialize(&trial).is_ok_and(|read| read == *self) {
                *root = trial;
            } else if key != "with" {
                self.prune(root, &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_differs_from_the_default_is_written() {
        let written = json!({
            "enabled": false,
            "source": { "table": "t", "joins": [{ "table": "p", "on": { "a/b": "id" }, "wait": "2h" }] },
            "outputs": { "z": {}, "a": { "steps": [{ "plugin": "x", "with": { "empty": null } }] } },
        });
        assert_eq!(Pipeline::deserialize(&written).unwrap().to_json_without_defaults(), written.to_string());
    }
}
