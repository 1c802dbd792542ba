//! The commands that talk to a server, and the walk-through in `examples/`.

use std::{env, fs, path::Path, process::Command};

use serde_json::json;

use super::{Site, each, ignoring};
use crate::support::{Child, Db, Project, Service, plugins::filter};

#[test]
fn a_plugins_life_from_its_folder() {
    let mut site = Site::loaded();
    site.project.write("gate/plugin.toml", "name = 'gate'\nlanguage = 'c'").write("gate/gate.wasm", ignoring(2));
    let plugin = |arguments: &str| {
        let mut command = site.project.command(&["plugin"]);
        command.args(arguments.split(' ')).current_dir(site.project.path("gate"));
        Child::spawn(command).wait()
    };
    plugin("push").success().says("Stored as version 2 of `gate`");
    plugin("diff").success().says("metrics.totals (- before, + after)");
    assert_eq!(
        each(&plugin("diff gate 1 --pipeline events --json").success().json()["tables"], "added"),
        json!([0, 0])
    );
    plugin("diff gate 7").failure(2).says("plugin `gate` has no version 7");
    plugin("activate --tenant a").failure(2).says("--reset");
    plugin("activate --reset --from 2020-01-01").failure(1).says("combines rows of any time");
    plugin("activate --reset").success().says("Version 2 of `gate` is active");
    assert_eq!(site.totals(), ["0|10", "1|10"]);
    plugin("rollback").success().says("Version 1 of `gate` is active");
    plugin("activate gate 2").success();
    plugin("rollback --reset").success().says("Version 1 of `gate` is active, and the metrics are reset");
    assert_ne!(site.totals(), ["0|10", "1|10"]);
    plugin("rollback --reset").failure(1).says("no other version of plugin `gate` was active before");
    plugin("activate gate 2 --reset --pipeline events").success().says("The rest stays as it is");
    plugin("push ../gate.wasm --name other --activate").success().says("is active, but no pipeline uses that name");
    assert_eq!(each(&plugin("list --json").success().json(), "active"), json!([2, 1]));
    plugin("list gate").success().says("MILLRACE_API_KEY").says("active").says("previous");
    plugin("logs").success().says("printed nothing");

    plugin("sample events --rows 4 -f ../millrace.toml").success().says("Wrote 4 row(s)");
    plugin("test --update").success();
    plugin("test").success();

    site.project.env("MILLRACE_API_KEY", "wrong");
    plugin("list").failure(1).says("the key is unknown");
    site.api.process.terminate().success();
    plugin("list").failure(1).says("--server URL");
    site.project.unset("MILLRACE_API_KEY");
    plugin("list").failure(2).says("MILLRACE_API_KEY is not set");
}

#[test]
fn the_walkthrough_does_what_its_readme_shows() {
    let (example, db) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/api-walkthrough"), Db::new());
    for (file, limit) in [("below-500.wasm", 500), ("below-400.wasm", 400)] {
        let wasm = filter("status", "lt_s", limit);
        if env::var_os("REBUILD_EXAMPLE").is_some() {
            fs::write(example.join(file), &wasm).unwrap();
        }
        assert!(fs::read(example.join(file)).unwrap() == wasm, "{file} is out of date; run with REBUILD_EXAMPLE=1");
    }
    let read = |file| fs::read_to_string(example.join(file)).unwrap();
    let project = Project::new(&db, &read("millrace.toml"));
    project.write("below-500.wasm", fs::read(example.join("below-500.wasm")).unwrap());
    project.millrace(&["sql", &read("sample.sql")]).success();
    let api = Service::start(&project);

    let mut script = Command::new(example.join("walkthrough.sh"));
    script.env("MILLRACE_SERVER", &api.url).env("MILLRACE_API_KEY", Service::KEY).env("no_proxy", "*");
    let printed = Child::spawn(script).wait().success().stdout;
    assert!(read("README.md").contains(&format!("```text\n{printed}```")), "the README does not show:\n{printed}");
}
