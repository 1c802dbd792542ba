//! `plugin new` and `plugin build`, as far as they are the same in every language.

use std::fs;

use super::{build, checkout, plugin_folder, starter};
use crate::support::{Project, wait_for};

fn new(project: &Project, name: &str) {
    project.millrace(&["plugin", "new", name, "--lang", "rust"]).success();
}

#[test]
fn new_refuses_a_bad_name_and_overwrites_nothing() {
    let project = Project::empty();
    for name in ["My Plugin", "9lives", "..", "a\"b"] {
        project.millrace(&["plugin", "new", name, "--lang", "rust"]).failure(2).says("cannot name a plugin");
    }
    project.write("taken/src/lib.rs", "mine");
    project.millrace(&["plugin", "new", "taken", "--lang", "rust"]).failure(2).says("already exists");
    assert_eq!(project.read("taken/src/lib.rs"), "mine");

    new(&project, "plugins/deep");
    assert!(project.read("plugins/deep/plugin.toml").contains("name = \"deep\""));
    assert_eq!(project.read("plugins/deep/.gitignore"), "/sdk/\n/build/\n/deep.wasm\n/target/\n");
}

#[test]
fn commands_say_what_is_missing() {
    let project = Project::empty();
    project.millrace(&["plugin", "build"]).failure(2).says("there is no plugin.toml");
    new(&project, "p");
    project.millrace(&["plugin", "test", "p"]).failure(2).says("run `millrace plugin build` first");
    project.write("p/p.wasm", "text").write("empty/notes.txt", "");
    project.millrace(&["plugin", "test", "p"]).failure(1).says("not a Millrace plugin");
    project.millrace(&["plugin", "test", "--wasm", "p/p.wasm", "empty"]).failure(2).says("no cases");
    project.millrace(&["plugin", "test", "p/tests/absent.toml"]).failure(2).says("absent.toml");
}

#[test]
fn a_missing_tool_is_named_with_its_install_command() {
    let project = Project::empty();
    project.env("PATH", project.path("nothing"));
    for language in ["rust", "python", "js", "c", "go"] {
        project.millrace(&["plugin", "new", language, "--lang", language]).success();
        project.millrace(&["plugin", "build", language]).failure(1).says("is not installed\n  help: install it with `");
    }
}

#[test]
fn build_restores_the_sdk_unless_it_is_the_users_own() {
    let project = Project::empty();
    project.env("PATH", project.path("nothing"));
    new(&project, "p");
    let (wit, stamp) = ("p/sdk/wit/plugin.wit", "p/sdk/.written-by-millrace");
    let contract = project.read(wit);
    let after_build = || {
        project.millrace(&["plugin", "build", "p"]).failure(1);
        project.read(wit)
    };
    fs::remove_dir_all(project.path("p/sdk")).unwrap();
    assert_eq!(after_build(), contract);
    project.write(wit, "older").write(stamp, "of another version");
    assert_eq!(after_build(), contract);
    fs::remove_file(project.write(wit, "mine").path(stamp)).unwrap();
    assert_eq!(after_build(), "mine");
}

#[test]
fn a_failed_build_keeps_the_last_plugin_and_test_warns_that_it_is_old() {
    let project = plugin_folder();
    new(&project, "broken");
    let Some(_) = build(&project, "broken") else { return };
    project.write("broken/src/lib.rs", "fn half(");
    project.millrace(&["plugin", "build", "broken"]).failure(1).says("unclosed delimiter").says("`cargo` failed");
    project.write("broken/src/lib.rs", "");
    project.millrace(&["plugin", "build", "broken"]).failure(1).says("does not implement the plugin contract");
    project.millrace(&["plugin", "test", "broken"]).success().says("warning: broken/src/lib.rs changed");
}

#[test]
fn watch_builds_and_tests_after_each_change() {
    let Some(_) = starter("rust", "filter") else { return };
    let project = plugin_folder();
    new(&project, "watched");
    let source = project.read("watched/src/lib.rs");
    let mut watch = project.spawn(&["plugin", "build", "watched", "--watch"]);
    wait_for("the first test", || watch.stdout().contains("\n3 passed\n"));
    project.write("watched/src/lib.rs", "fn half(");
    watch.wait_for_log("`cargo` failed");
    project.write("watched/src/lib.rs", source.replace("/health", "/other"));
    wait_for("the changed plugin to fail", || watch.stdout().contains("\n2 passed, 1 failed\n"));
    fs::remove_file(project.path("watched/tests/ignores_health_checks.toml")).unwrap();
    wait_for("the other cases to pass", || watch.stdout().contains("\n2 passed\n"));
}

#[test]
fn a_sketch_needs_no_toolchain_and_no_database_to_be_tested() {
    let project = Project::empty();
    let rows: String = (0..3000).map(|row| format!("{},{}\n", row % 2000, row + 1)).collect();
    project.write("rollup.wasm", fs::read(checkout("plugins/dist/rollup.wasm")).unwrap());
    project.write("rows.csv", format!("visitor,ms\n{rows}"));
    let case = r#"
        settings.columns = { n = "count", visitors = "distinct(visitor)", median = "quantile(ms, 0.5)" }
        input.file = "rows.csv"
        expect.rows = [{ n = 3000, visitors = 2000, median = 1500 }]
        expect.ignore = ["visitors_sketch", "median_sketch"]
    "#;
    let test = || project.millrace(&["plugin", "test", "--wasm", "rollup.wasm", "case.toml"]);
    project.write("case.toml", case);
    test().failure(1).says("median:");
    project.write("case.toml", format!("{case}expect.tolerance = {{ visitors = 0.03, median = 0.02 }}"));
    test().success();
}
