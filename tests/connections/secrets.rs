//! Secrets that a project file has as the defaults of variables.

use serde_json::json;

use crate::support::{Db, Server, Service, Sums, free_port};

#[track_caller]
fn assert_not_stored(db: &Db) {
    assert!(!db.rows("select schema_to_xml('millrace', true, false, '')").concat().contains("hunter2"));
}

#[test]
fn a_default_is_used_and_yields_to_its_variable_but_is_never_stored() {
    let server = Server::start(&[]);
    server.set_hba("host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256");
    server.admin().execute("create role reader superuser login");
    for (form, variable) in [
        ("postgres://reader:${PW:-hunter2}@ADDRESS", "other"),
        ("postgres://reader@ADDRESS?password=${PW:-hunter2}", "other"),
        ("postgres://${PW:-reader:hunter2}@ADDRESS", "reader:other"),
        ("${PW:-postgres://reader:hunter2@ADDRESS}", "postgres://reader:other@ADDRESS"),
    ] {
        let db = server.db();
        let address = format!("127.0.0.1:{}/{}", db.port(), db.name());
        let sums = Sums::new(db, "id", &[&format!("{{}}.source.database = '{}'", form.replace("ADDRESS", &address))]);
        sums.add(10).db.execute("alter role reader password 'hunter2'");
        sums.project.millrace(&["run"]).success().never_says("hunter2");
        sums.add(10).db.execute("alter role reader password 'other'");
        sums.project.env("PW", variable.replace("ADDRESS", &address)).millrace(&["run"]).success();
        sums.assert_exact();
        assert_not_stored(&sums.db);
    }
}

#[test]
fn a_hooks_secrets_are_not_stored_or_shown_and_the_api_takes_none() {
    let address = format!("127.0.0.1:{}", free_port());
    let hook = format!(
        "{{}}.on_success = {{ url = 'http://me:hunter2@{address}/${{TOKEN:-hunter2}}', secret = '${{KEY:-hunter2}}' }}"
    );
    let sums = Sums::new(Db::new(), "id", &[&hook]);
    let api = Service::start(&sums.project);
    assert_not_stored(&sums.db);
    let shown = api.with_role("read").get("pipelines/events");
    assert!(!shown.text().contains("hunter2"), "{shown}");
    let mut definition = shown.expect(200)["definition"].clone();
    api.json("PUT", "pipelines/events", &definition).expect(200);
    for url in
        ["http://me:${PW:-hunter2}@127.0.0.1/", "http://me:1234/hunter2@127.0.0.1/", "http://me:1?hunter2@127.0.0.1/"]
    {
        definition["on_success"] = json!({ "url": url });
        let refusal = api.json("PUT", "pipelines/events", &definition);
        assert!(refusal.status == 422 && refusal.text().contains("password written out"), "{refusal}");
    }
    assert_not_stored(&sums.db);
}

#[test]
fn a_default_that_is_stored_already_is_hidden_and_removed() {
    let db = Db::new();
    let url = db.url_as("postgres:${PW:-hunter2}");
    let sums = Sums::new(db, "id", &[&format!("{{}}.source.database = '{url}'")]);
    sums.add(10).project.millrace(&["run"]).success();
    let store_as_written = || {
        sums.db.execute(
            r"update millrace.pipelines set
                  definition = regexp_replace(definition::text, '\$\{MILLRACE_PASSWORD_\w+\}', 'hunter2')::json,
                  applied = regexp_replace(applied::text, '\$\{MILLRACE_PASSWORD_\w+\}', 'hunter2')::json",
        );
        assert_eq!(sums.db.value("select definition::text ~ 'PW:-hunter2' from millrace.pipelines"), "t");
    };
    store_as_written();
    sums.db.execute(&format!("insert into millrace.slots values ('sums', 'slot', 'gone', '', '{url}')"));
    sums.project.millrace(&["status"]).success();
    assert_not_stored(&sums.db);
    sums.db.execute("delete from millrace.slots");

    store_as_written();
    sums.add(10).project.millrace(&["run"]).success().never_says("has changed");
    sums.assert_exact();
    assert_not_stored(&sums.db);

    let api = Service::start(&sums.project);
    store_as_written();
    for path in ["pipelines", "pipelines/events"] {
        assert!(!api.get(path).expect(200).to_string().contains("hunter2"));
    }
}
