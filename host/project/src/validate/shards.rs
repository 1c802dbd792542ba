//! The rules of a source that is split over several databases.

use millrace_model::{Place, definition::Pipeline};

use super::Check;

impl Check {
    pub(super) fn shards(&mut self, pipeline: &Pipeline, owner: &Place) {
        let (source, place) = (&pipeline.source, owner.at("source"));
        if source.moves_within.is_some() && !source.follows_moves() {
            let help = "give the source `shards` and an `identity`, in mode `append`; or remove `moves_within`";
            self.fail(&place.at("moves_within"), "rows of this source are not followed between shards", help);
        }
        if !source.is_sharded() {
            return;
        }
        if source.database.is_some() {
            self.fail(&place.at("shards"), "the source has both `database` and `shards`", "remove one of them");
        }
        let shards = source.shards();
        for (index, shard) in shards.iter().enumerate() {
            let place = place.at("shards").at(index);
            let earlier = &shards[..index];
            if shard.url.as_ref().is_some_and(|url| url.0.trim().is_empty()) {
                self.fail(&place, "the shard's URL is empty", "write it as `postgres://user@host/name` or `${NAME}`");
            } else if earlier.iter().any(|other| other.url == shard.url) {
                self.fail(&place, "this database is listed twice, so its rows would count twice", "remove one");
            } else if earlier.iter().any(|other| other.name == shard.name) {
                let help = "give each its own, as in `{ name = \"eu\", url = \"…\" }`";
                self.fail(&place, format!("two shards are named `{}`", shard.name), help);
            }
        }
        if pipeline.retention.as_ref().is_some_and(|retention| retention.database.is_some()) {
            let help = "remove it; each shard's rows are removed through the shard's own URL";
            self.fail(&owner.at("retention").at("database"), "one `database` cannot serve several shards", help);
        }
        for (name, _) in pipeline.outputs.iter().filter(|(_, output)| output.adopt) {
            let help = "remove `adopt`, and fill the table with `--reset`";
            self.fail(&owner.at("outputs").at(name).at("adopt"), "shards cannot adopt a filled table", help);
        }
    }
}
