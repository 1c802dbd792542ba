//! The rules of a definition that need neither a database nor a plugin.

mod files;
mod shards;

use std::{collections::HashSet, slice};

use indexmap::IndexMap;
use millrace_model::{
    MergeRule, Place, Problem,
    definition::{
        Deletes, Destination, Mode, OnSuccess, Output, Pipeline, Project, Schedule, Schedules, Selection, Source, Step,
        VERSION,
    },
};
use millrace_schedule::Timetable;

use crate::report::suggest;

/// PostgreSQL's limit for an identifier.
const LONGEST_NAME: usize = 63;

/// Checks a project: each pipeline, and how they refer to each other.
pub fn validate_project(project: &Project) -> Vec<Problem> {
    let root = Place::default();
    let mut check = Check::default();
    if project.version != VERSION {
        let help = format!("this release reads `version = {VERSION}`; a later version needs a newer Millrace");
        check.fail(&root.at("version"), format!("version {} is not supported", project.version), help);
    }
    check.name("project", &project.name, &root.at("name"));
    for name in project.plugins.keys() {
        check.name("plugin", name, &root.at("plugins").at(name));
    }
    if project.tuning.progress_interval.0.is_zero() {
        check.fail(
            &root.at("tuning").at("progress_interval"),
            "`progress_interval` is zero",
            "give a time such as `10s`",
        );
    }
    if project.tuning.self_check_interval.0.is_zero() {
        let place = root.at("tuning").at("self_check_interval");
        check.fail(&place, "`self_check_interval` is zero", "give a time such as `5m`");
    }
    if !(1..=3600).contains(&project.tuning.lease.0.as_secs()) {
        check.fail(
            &root.at("tuning").at("lease"),
            "`lease` must be from 1 second to 1 hour",
            "give a time such as `10s`",
        );
    }
    if project.history.keep.0.is_zero() {
        check.fail(&root.at("history").at("keep"), "`keep` is zero", "give a time such as `30d`");
    }
    for (name, destination) in &project.publish {
        check.destination(name, destination, &root.at("publish").at(name));
    }
    for (name, pipeline) in &project.pipelines {
        check.pipeline(pipeline, name);
    }
    check.0.extend(validate_order(&project.pipelines));
    check.0
}

/// Checks that each `after` names a pipeline, and that none wait for each other.
pub fn validate_order(pipelines: &IndexMap<String, Pipeline>) -> Vec<Problem> {
    let mut check = Check::default();
    for (name, pipeline) in pipelines {
        for (index, other) in pipeline.after.iter().enumerate().filter(|(_, it)| !pipelines.contains_key(*it)) {
            let problem =
                Place::pipeline(name).at("after").at(index).problem(format!("there is no pipeline `{other}`"));
            check.0.push(suggest(problem, other, pipelines.keys(), check.0.len()));
        }
    }
    // A pipeline that waits for itself is among its own problems.
    for cycle in cycles(pipelines, |it| &it.after).into_iter().filter(|cycle| cycle.len() > 1) {
        let message = format!("pipelines wait for each other: {}", round(&cycle, "after"));
        check.fail(&Place::pipeline(cycle[0]).at("after"), message, "remove one of these from `after`");
    }
    check.0
}

/// Checks one pipeline by itself. Whether `after` names pipelines is left to [`validate_order`].
pub fn validate(pipeline: &Pipeline, name: &str) -> Vec<Problem> {
    let mut check = Check::default();
    check.pipeline(pipeline, name);
    check.0
}

/// Checks the name of a project, pipeline, output or plugin, whichever `kind` says. Names go into URLs and file names.
pub fn validate_name(kind: &str, name: &str, place: &Place) -> Option<Problem> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let is_sane = (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(allowed);
    (!is_sane).then(|| {
        let help = format!("use 1 to {LONGEST_NAME} ASCII letters, digits, `_` and `-`");
        place.problem(format!("`{name}` is not a valid {kind} name")).help(help)
    })
}

#[derive(Default)]
struct Check(Vec<Problem>);

impl Check {
    fn pipeline(&mut self, pipeline: &Pipeline, name: &str) {
        let place = Place::pipeline(name);
        self.name("pipeline", name, &place);
        if let Some(index) = pipeline.after.iter().position(|other| other == name) {
            self.fail(&place.at("after").at(index), format!("`{name}` waits for itself"), "remove it from `after`");
        }
        if let Some(hook) = &pipeline.on_success {
            self.on_success(hook, &place.at("on_success"));
        }
        if pipeline.timeout.is_some_and(|timeout| timeout.0.is_zero()) {
            self.fail(&place.at("timeout"), "a `timeout` of zero stops every run", "leave it out for no limit");
        }
        if let Some(schedules) = &pipeline.schedule {
            self.schedules(schedules, &place.at("schedule"));
        }
        self.retention(pipeline, &place);
        self.source(&pipeline.source, &place.at("source"));
        self.shards(pipeline, &place);
        self.files(pipeline, &place);
        self.steps(&pipeline.steps, &place);
        self.outputs(&pipeline.outputs, &place.at("outputs"));
    }

    fn retention(&mut self, pipeline: &Pipeline, place: &Place) {
        for (name, _) in pipeline.outputs.iter().filter(|(_, output)| output.gone.is_some()) {
            if !matches!(pipeline.source.mode, Mode::Full | Mode::Changes) {
                let place = place.at("outputs").at(name).at("gone");
                let help = "set the source's `mode` to `full` or `changes`";
                self.fail(&place, "a cursor cannot tell which rows have gone", help);
            }
        }
        let (Some(retention), place) = (&pipeline.retention, place.at("retention")) else { return };
        for (key, period) in [("raw", retention.raw), ("metrics", retention.metrics)] {
            if period.is_some_and(|period| period.0.is_zero()) {
                self.fail(&place.at(key), format!("the `{key}` period is zero"), "leave it out to keep rows for ever");
            }
        }
        self.not_blank(&place, [("query", &retention.query)]);
        if let Some(schedules) = &retention.schedule {
            self.schedules(schedules, &place.at("schedule"));
        }
    }

    fn schedules(&mut self, schedules: &Schedules, place: &Place) {
        for (index, schedule) in schedules.as_slice().iter().enumerate() {
            let Err((_, error)) = Timetable::new(slice::from_ref(schedule)) else { continue };
            let place = if matches!(schedules, Schedules::One(_)) { place.clone() } else { place.at(index) };
            let (place, text) = match schedule {
                Schedule::Plain(text) => (place, text),
                Schedule::Zoned { cron, .. } => (place.at("cron"), cron),
            };
            let help = "write `continuous`, or a cron expression such as `0 0/5 * * * ?` or `*/5 * * * *`";
            self.fail(&place, format!("`{text}` is not a schedule: {error}"), help);
        }
    }

    fn destination(&mut self, name: &str, destination: &Destination, place: &Place) {
        self.name("destination", name, place);
        if destination.url.is_some() == destination.kafka.is_some() {
            self.fail(place, "a destination has either a `url` or `kafka`", "give one of the two");
        } else if destination.secret.is_some() && destination.url.is_none() {
            self.fail(&place.at("secret"), "only what is sent to a `url` is signed", "remove `secret`");
        }
        if destination.when.as_ref().is_some_and(|when| !when.failed && !when.stale && when.lag.is_none()) {
            self.fail(&place.at("when"), "`when` names no condition", "set `failed`, `stale` or `lag`");
        }
    }

    fn on_success(&mut self, hook: &OnSuccess, place: &Place) {
        self.not_blank(place, [("sql", &hook.sql)]);
        if hook.url.as_ref().is_some_and(|url| !["http://", "https://", "${"].iter().any(|it| url.0.starts_with(it))) {
            self.fail(&place.at("url"), "this is not an HTTP URL", "write it as `https://host/path`");
        }
        if hook.secret.is_some() && hook.url.is_none() {
            self.fail(&place.at("secret"), "only what is sent to a `url` is signed", "remove `secret`");
        } else if hook.secret.as_ref().is_some_and(|secret| !secret.0.starts_with("${")) {
            let help = "set it in the environment, and write `${NAME}` in its place";
            self.fail(&place.at("secret"), "a secret that is written out would be stored with the pipeline", help);
        }
    }

    fn source(&mut self, source: &Source, place: &Place) {
        if source.files.is_none() {
            self.relation("source", &source.table, &source.query, place);
        }
        self.not_blank(
            place,
            [
                ("cursor", &source.cursor),
                ("time", &source.time),
                ("tenant", &source.tenant),
                ("where", &source.condition),
            ],
        );
        if source.mode == Mode::Full {
            let given = [("cursor", source.cursor.is_some()), ("window", source.window.is_some())];
            for (key, _) in given.into_iter().filter(|(_, is_given)| *is_given) {
                let message = format!("mode `full` reads every row each time, so it takes no `{key}`");
                self.fail(&place.at(key), message, format!("remove `{key}`, or choose another `mode`"));
            }
        } else if source.mode == Mode::Changes {
            let cursor = source.cursor.is_some();
            let window = source.window.is_some();
            let delay = !source.delay.0.is_zero();
            let given = [("cursor", cursor), ("window", window), ("delay", delay), ("query", source.query.is_some())];
            for (key, _) in given.into_iter().filter(|(_, is_given)| *is_given) {
                let message = format!("mode `changes` follows a table's log, so it takes no `{key}`");
                self.fail(&place.at(key), message, format!("remove `{key}`, or choose another `mode`"));
            }
        } else if source.cursor.is_none() && source.files.is_none() {
            let help =
                "name an integer or timestamp column that rises, as in `cursor = \"id\"`, or set `mode = \"full\"`";
            self.fail(&place.at("cursor"), "the source has no `cursor`", help);
        }
        if source.deletes == Some(Deletes::Keep) && source.capabilities().deletes {
            let message = "in this mode the figures follow every delete";
            self.fail(&place.at("deletes"), message, "remove `deletes`, or read the source by a `cursor`");
        }
        if !source.dedupe.is_empty() && (source.mode != Mode::Append || source.files.is_some() || source.is_sharded()) {
            let message = "`dedupe` is for one table or query in mode `append`";
            self.fail(&place.at("dedupe"), message, "load the rows into a table, and read that in another pipeline");
        }
        self.distinct(source.dedupe.iter().map(String::as_str), &place.at("dedupe"));
        self.distinct(source.identity.iter().map(String::as_str), &place.at("identity"));
        for (index, join) in source.joins.iter().enumerate() {
            let place = place.at("joins").at(index);
            self.relation("join", &join.table, &join.query, &place);
            if join.history && source.capabilities().updates {
                let message = "in this mode no cursor says when a row was first loaded";
                let help =
                    "use mode `append` with a cursor that stays as it is, such as an id; edits are then repaired";
                self.fail(&place.at("history"), message, help);
            }
            if join.as_of.len() > 1 {
                self.fail(
                    &place.at("as_of"),
                    "`as_of` has more than one pair",
                    "keep one, as in `{ at = \"valid_from\" }`",
                );
            }
            if join.history && !join.as_of.is_empty() {
                let message = "with `as_of`, the parent's own rows are its history";
                self.fail(&place.at("history"), message, "remove `history`");
            }
            if join.on.is_empty() {
                let help = "pair a column of the row with one of the parent, as in `on = { customer_id = \"id\" }`";
                self.fail(&place.at("on"), "the join's `on` is empty", help);
            }
            self.distinct(join.columns.iter().map(Selection::name), &place.at("columns"));
        }
    }

    fn relation(&mut self, kind: &str, table: &Option<String>, query: &Option<String>, place: &Place) {
        self.not_blank(place, [("table", table), ("query", query)]);
        match (table, query) {
            (None, None) => {
                let help = "name what it reads, as in `table = \"raw_data.events\"`";
                self.fail(&place.at("table"), format!("the {kind} has neither `table` nor `query`"), help);
            }
            (Some(_), Some(_)) => {
                self.fail(&place.at("query"), format!("the {kind} has both `table` and `query`"), "remove one of them");
            }
            _ => {}
        }
    }

    fn steps(&mut self, steps: &[Step], owner: &Place) {
        for (index, step) in steps.iter().enumerate() {
            let place = owner.at("steps").at(index);
            if let Some(problem) = validate_name("plugin", &step.plugin, &place.at("plugin")) {
                let is_path = step.plugin.ends_with(".wasm");
                self.0.push(if is_path {
                    problem.help("name the file under `[plugins]`, and use that name here")
                } else {
                    problem
                });
            }
            for (name, _) in step.lookups.iter().filter(|(_, lookup)| lookup.query.trim().is_empty()) {
                self.fail(&place.at("lookups").at(name).at("query"), "`query` is empty", "give a SELECT statement");
            }
        }
    }

    fn outputs(&mut self, outputs: &IndexMap<String, Output>, place: &Place) {
        if outputs.is_empty() {
            self.fail(place, "the pipeline has no output", format!("add one under `[{place}.NAME]`"));
        }
        let feeders: HashSet<&String> = outputs.values().filter_map(|output| output.from.as_ref()).collect();
        // While a `from` is misspelt, it is not known which outputs feed others.
        let feeders_known = feeders.iter().all(|name| outputs.contains_key(*name));
        for (name, output) in outputs {
            let place = place.at(name);
            self.name("output", name, &place);
            if let Some(from) = output.from.as_ref().filter(|from| !outputs.contains_key(*from)) {
                let problem = place.at("from").problem(format!("the pipeline has no output `{from}`"));
                let problem = problem.help("remove `from` to feed this output from the pipeline's steps");
                self.0.push(suggest(problem, from, outputs.keys().filter(|other| *other != name), self.0.len()));
            }
            if output.target().is_none() && feeders_known && !feeders.contains(name) {
                let help = format!("add `table = \"metrics.{name}\"`, or `from = \"{name}\"` to another output");
                self.fail(&place.at("table"), format!("output `{name}` has no `table` and feeds no other"), help);
            }
            self.not_blank(&place, [("table", &output.table), ("time", &output.time)]);
            self.0.extend(crate::exports::validate_export(output, &place));
            self.steps(&output.steps, &place);
            self.columns(output, &place);
        }
        for cycle in cycles(outputs, |output| output.from.as_slice()) {
            let message = format!("outputs are fed in a circle: {}", round(&cycle, "from"));
            self.fail(&place.at(cycle[0]).at("from"), message, "remove one `from`");
        }
    }

    fn columns(&mut self, output: &Output, place: &Place) {
        // An aggregator declares a key, rules and time of its own, and only opening a plugin tells whether it is one.
        let may_aggregate = !output.steps.is_empty() || output.from.is_some();
        self.distinct(output.key.iter().map(String::as_str), &place.at("key"));
        if let Some(columns) = &output.columns {
            if columns.is_empty() {
                self.fail(&place.at("columns"), "`columns` is empty", "leave it out to store every column");
            }
            self.distinct(columns.iter().map(Selection::name), &place.at("columns"));
        }
        if !output.merge.is_empty() && output.key.is_empty() && !may_aggregate {
            let help = "name the columns that identify a row, as in `key = [\"customer_id\"]`";
            self.fail(&place.at("merge"), "`merge` has no effect without a `key`", help);
        }
        let key: HashSet<&String> = output.key.iter().collect();
        for (column, rule) in &output.merge {
            let place = place.at("merge").at(column);
            if key.contains(column) {
                let message = format!("`{column}` is part of the key, so it cannot be merged");
                self.fail(&place, message, "remove it from `merge` or from `key`");
            } else if *rule == MergeRule::Plugin && !may_aggregate {
                let message = format!("`{column}` is merged by `plugin`, but the output has no aggregator");
                self.fail(&place, message, "choose another rule, or add an aggregator to the output's `steps`");
            }
        }
        if output.grain.is_some() && output.time.is_none() && !may_aggregate {
            self.fail(
                &place.at("grain"),
                "`grain` has no effect without `time`",
                "name the column of the buckets in `time`",
            );
        }
    }

    fn name(&mut self, kind: &str, name: &str, place: &Place) {
        self.0.extend(validate_name(kind, name, place));
    }

    fn not_blank<const N: usize>(&mut self, place: &Place, values: [(&str, &Option<String>); N]) {
        for (key, _) in values.into_iter().filter(|(_, value)| value.as_ref().is_some_and(|it| it.trim().is_empty())) {
            self.fail(&place.at(key), format!("`{key}` is empty"), "fill it in, or leave the key out");
        }
    }

    fn distinct<'a>(&mut self, columns: impl Iterator<Item = &'a str>, list: &Place) {
        let mut seen = HashSet::new();
        for (index, column) in columns.enumerate() {
            if column.trim().is_empty() {
                self.fail(&list.at(index), "a column's name is empty", "fill it in, or remove it");
            } else if !seen.insert(column) {
                self.fail(&list.at(index), format!("`{column}` is listed twice"), "remove or rename one of them");
            }
        }
    }

    fn fail(&mut self, place: &Place, message: impl Into<String>, help: impl Into<String>) {
        self.0.push(place.problem(message).help(help));
    }
}

/// Cycles that share no item, in linear time. There is one at least if the graph has any; unknown names are no edges.
fn cycles<'a, T>(items: &'a IndexMap<String, T>, edges: impl Fn(&'a T) -> &'a [String]) -> Vec<Vec<&'a str>> {
    let mut visited = HashSet::new();
    let mut found = Vec::new();
    for (start, item) in items {
        // The way from `start`, each item with the edges that are still to follow.
        let mut path = IndexMap::new();
        if visited.insert(start) {
            path.insert(start.as_str(), edges(item).iter());
        }
        while let Some((_, pending)) = path.last_mut() {
            match pending.next() {
                None => drop(path.pop()),
                Some(next) => match (path.get_index_of(next.as_str()), items.get(next)) {
                    (Some(begin), _) => found.push(path.drain(begin..).map(|(name, _)| name).collect()),
                    (None, Some(item)) if visited.insert(next) => drop(path.insert(next.as_str(), edges(item).iter())),
                    _ => {}
                },
            }
        }
    }
    found
}

/// Such as "`a` after `b` after `a`".
fn round(cycle: &[&str], link: &str) -> String {
    cycle.iter().chain(&cycle[..1]).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(&format!(" {link} "))
}
