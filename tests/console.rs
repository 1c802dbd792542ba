//! The console, in headless Chromium. The steps are in `console/*.js`; this sets the stage for them.

use std::{fs, path::Path, process::Command};

use crate::support::{Child, Db, Project, need, need_program, plugins::filter, wait_for};

const KEY: &str = "the key of the console test";
/// Shows as an element, and breaks the content policy, wherever it is not kept as text.
const MARKUP: &str = "<img src=x onerror=alert(1)>";

#[test]
fn an_operator_works_in_the_console() {
    let Some(mut browser) = browser("operator.js") else { return };
    let db = Db::new();
    db.execute(&read("setup.sql").replace("{markup}", MARKUP));
    let project = Project::new(&db, &read("millrace.toml"));
    project.write("skip.wasm", skipping("a/")).write("next.wasm", skipping("b/")).write("villain.wasm", villain());
    let mut server = project.env("MILLRACE_API_KEY", KEY).spawn(&["serve", "--listen", "127.0.0.1:0"]);
    let listening = server.wait_for_log("listening on ");
    browser.env("CONSOLE", listening.rsplit(' ').next().unwrap()).env("KEY", KEY).env("MARKUP", MARKUP);
    browser.current_dir(project.dir());
    Child::spawn(browser).wait().success();

    // Only the tenant that was chosen in the dialog was rebuilt by version 2.
    let loaded = db.rows(
        "SELECT (team = 'red')::int, string_agg(class_name, ' ' ORDER BY id) FROM metrics.calls GROUP BY 1 ORDER BY 1",
    );
    assert_eq!(loaded, ["0|b/Two", "1|a/One c/Three"]);
    server.terminate().success();
}

#[test]
fn the_demo_links_to_a_console_with_data_arriving_and_a_version_to_diff() {
    let Some(mut browser) = browser("demo.js") else { return };
    let project = Project::empty();
    let mut demo = project.spawn(&["demo", "--preset", "drill4j", "--serve", "--listen", "127.0.0.1:0"]);
    wait_for("the link", || demo.stdout().contains("Ctrl-C") || !demo.is_running());
    browser.env("CONSOLE", demo.stdout().split_whitespace().find(|word| word.starts_with("http://")).unwrap());
    Child::spawn(browser).wait().success();
    demo.terminate().success();
}

#[test]
fn failures_pauses_and_resets_show_as_they_are() {
    play("resets.js");
}

#[test]
fn the_version_that_is_confirmed_is_the_one_that_becomes_active() {
    play("plugins.js");
}

#[test]
fn periods_are_shown_as_they_apply_and_previewed_before_they_are_saved() {
    play("retention.js");
}

#[test]
fn charts_and_rows_equal_sql_and_lead_to_explanations() {
    play("charts.js");
}

#[test]
fn one_sign_in_behind_tls_outlasts_restarts_nodes_and_a_shard_that_is_away() {
    if need_program("openssl").is_some() {
        play("cluster.js");
    }
}

/// Runs a script that starts its own servers, on the project in `shop.toml`. `SHARD` is a second database.
fn play(script: &str) {
    let Some(browser) = browser(script) else { return };
    let db = Db::new();
    let shard = Db::new();
    for db in [&db, &shard] {
        db.execute(&read("shop.sql"));
    }
    let project = Project::new(&db, &read("shop.toml"));
    for prefix in ["a", "b", "c"] {
        project.write(format!("skip-{prefix}.wasm"), skipping(&format!("{prefix}/")));
    }
    project.write("unfit.wasm", filter("missing", "ne", 1)).write("villain.wasm", villain());
    let mut command = project.env("SHARD", shard.url()).env("MILLRACE_API_KEY", KEY).shell(r#"exec "$@""#);
    command.arg("bash").arg(browser.get_program()).args(browser.get_args());
    command.envs(browser.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Child::spawn(command).wait().success();
}

fn read(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/console").join(name)).unwrap()
}

/// The command that runs a script. `None` means that a tool is missing, which fails the test in CI.
fn browser(script: &str) -> Option<Command> {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (node, chromium) = (need_program("node")?, need_program("chromium")?);
    let playwright = fs::canonicalize(checkout.join("target/tools/console/node_modules/playwright-core"));
    let playwright = need(playwright.map_err(|_| "playwright-core is missing; .ci/lint-console installs it"))?;
    let mut command = Command::new(node);
    command.arg(checkout.join("tests/console").join(script));
    command.env("CHROMIUM", chromium).env("PLAYWRIGHT", playwright);
    Some(command)
}

/// The demo's filter.
fn skipping(prefix: &str) -> Vec<u8> {
    let text = include_str!("../host/cli/demo/skip-package.wat").replace("{prefix}", prefix);
    millrace_authoring::wrap(wat::parse_str(text).unwrap()).unwrap()
}

/// The misbehaving guest, with markup in the line that it prints.
fn villain() -> Vec<u8> {
    let (mut wasm, line) = (include_bytes!("guests/villain.wasm").to_vec(), b"all work and no play");
    let start = wasm.windows(line.len()).position(|bytes| bytes == line).unwrap();
    wasm[start..][..MARKUP.len()].copy_from_slice(MARKUP.as_bytes());
    wasm
}
