//! The manual's commands run, and its links lead somewhere. The tutorials are followed in `authoring`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::support::{Child, Db, Project, Service, plugins};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The README and the pages in `docs/`, each with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = docs.filter(|path| path.is_file()).chain([root().join("README.md")]).collect();
    paths.sort();
    paths.into_iter().map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// What is fenced as `language`.
fn fenced<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// A project that has all that the manual's commands name.
fn project(db: &Db) -> Project {
    db.execute(include_str!("workload/schema.sql"));
    db.execute(
        "create table raw_data.requests (id bigserial primary key, at timestamptz not null, team text, n bigint not null);
         insert into raw_data.requests (at, team, n) values ('2027-01-15Z', 'acme', 1)",
    );
    let pipeline = |name: &str| {
        format!(
            r#"[pipelines.{name}]
               source = {{ table = "raw_data.requests", cursor = "id", time = "at", tenant = "team" }}
               steps = [{{ plugin = "agents" }}]
               outputs.all = {{ table = "manual.{name}", time = "at" }}
            "#
        )
    };
    let pipelines: String = ["requests", "events", "web", "shops", "sales"].map(pipeline).concat();
    let project =
        Project::new(db, &format!("version = 1\nname = 'usage'\nplugins.agents = 'agents.wasm'\n{pipelines}"));
    project.write("agents.wasm", plugins::filter("n", "gt_s", 0)).env("AIRFLOW_CTX_DAG_RUN_ID", "nightly");
    project.write("agents/agents.wasm", plugins::filter("n", "ge_s", 0));
    project.millrace(&["run"]).success();
    project.millrace(&["keys", "create", "first", "--role", "read"]).success();
    project
}

#[test]
fn every_command_of_the_manual_runs() {
    let db = Db::new();
    let (project, mut ran) = (project(&db), 0);
    let _server = Service::start(&project);
    for (path, page) in pages() {
        // Plugins are built in `authoring`, and the demo has tests of its own.
        let elsewhere = ["millrace plugin new", "millrace plugin build", "millrace plugin test", "millrace demo"];
        let lines = fenced(&page, "sh").flat_map(str::lines).map(|line| line.trim_start_matches("$ "));
        for line in
            lines.filter(|line| line.starts_with("millrace ") && !elsewhere.iter().any(|it| line.starts_with(it)))
        {
            println!("{}: {line}", path.display());
            let serves = line.starts_with("millrace serve");
            let mut words: Vec<&str> =
                line.split(" #").next().unwrap().trim_end_matches([' ', '&']).split(' ').collect();
            if serves {
                words.retain(|word| *word != "--listen" && !word.contains(":809"));
                words.push("--listen 127.0.0.1:0");
            }
            let mut child = Child::spawn(project.shell(&format!("exec {}", words.join(" "))));
            if serves { Service::of(child).process.terminate() } else { child.wait() }.success();
            ran += 1;
        }
    }
    assert!(ran > 20, "only {ran} commands were found");
}

#[test]
fn the_readmes_project_runs_on_the_sample_data() {
    let (db, readme) = (Db::new(), fs::read_to_string(root().join("README.md")).unwrap());
    db.execute(include_str!("../host/cli/templates/sample.sql"));
    Project::new(&db, fenced(&readme, "toml").next().unwrap()).millrace(&["run"]).success();
    assert_eq!(db.value("select sum(requests) from metrics.hourly"), "15000");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_and_the_readme_lists_every_page() {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        kept.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    for (path, page) in pages() {
        let name = path.strip_prefix(root()).unwrap().display().to_string();
        assert!(name == "README.md" || readme.contains(&format!("({name})")), "the README does not list {name}");
        let prose: String = page.split("```").step_by(2).flat_map(|text| text.split('`').step_by(2)).collect();
        let links = prose.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.parent().unwrap().join(file) };
            assert!(target.exists(), "{name} links to {link}");
            let has = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            assert!(heading.is_empty() || has(fs::read_to_string(target).unwrap()), "{name} links to {link}");
        }
    }
}
