//! Requests that are wrong, too large or too many, and a database that is away.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

use serde_json::{Value, json};

use super::{Site, ignoring};
use crate::support::{Project, Server, Service, wait_for};

#[test]
fn every_mistake_is_a_problem() {
    let site = Site::loaded();
    let api = &site.api;
    for (method, path, status, part) in [
        ("GET", "nothing", 404, "there is no route `GET /api/v1/nothing`"),
        ("PATCH", "plugins/gate", 405, "there is no route"),
        ("GET", "pipelines/evnts", 404, "the closest name is `events`"),
        ("GET", "pipelines/a%00b", 400, "U+0000"),
        ("GET", "pipelines/%ff", 400, "UTF-8"),
        ("GET", "runs?pipeline=%00", 400, "U+0000"),
        ("POST", "reset?tenant=%00", 400, "U+0000"),
        ("GET", "runs/99999999999999999999", 400, "99999999999999999999"),
        ("GET", "runs/9223372036854775807", 404, "no run"),
        ("GET", "runs?limit=501", 400, "from 1 to 500"),
        ("GET", "runs/abc", 400, "`abc` where an id or a version"),
        ("GET", "runs?limit=few", 400, "limit: it must be a whole number"),
        ("GET", "runs?state=happy", 400, "happy"),
        ("GET", "runs?since=%2B262142-01-01", 400, "write a time such as"),
        ("GET", "plugins?cursor=-1", 400, "cursor"),
        ("DELETE", "plugins/gate/versions/4294967295", 404, "no version"),
        ("POST", "pipelines/events/runs?rest=true", 400, "unknown field `rest`"),
        ("POST", "pipelines/events/runs?from=2027-01-01", 400, "need `reset=true`"),
        ("POST", "reset?activate=gate", 400, "PLUGIN@VERSION"),
        ("POST", "verify?samples=4294967295", 400, "100 at most"),
        ("GET", "schedules/preview?cron=never", 400, ""),
        ("GET", "schedules/preview?cron=*+*+*+*+*&zone=Mars", 400, "Mars"),
        ("POST", "keys", 415, "application/json"),
    ] {
        api.send(method, path, None).problem(status, part);
    }
    assert!(api.send("PATCH", "plugins/gate", None).headers["allow"].to_str().unwrap().contains("PUT"));
    api.send("POST", "keys", Some(("application/json", b"{".into()))).problem(400, "JSON");
    api.json("POST", "keys", &json!({ "name": "a\0", "role": "read" })).problem(400, "U+0000");
    api.json("POST", "keys", &json!({ "name": "a", "role": "root" })).problem(400, "root");
    api.json("POST", "keys", &json!({ "name": "a".repeat(1 << 20), "role": "read" })).problem(413, "limit");
    api.upload("plugins/gate", b"text").problem(422, "not a Millrace plugin");
    api.upload("plugins/a.b", &ignoring(2)).problem(422, "not a valid plugin name");
    for path in ["keys", "pipelines/events/set-aside", "pipelines/events/outputs/kept/rows"] {
        assert_eq!(api.get(&format!("{path}?cursor={}", i64::MAX)).expect(200)["items"], json!([]));
    }
}

#[test]
fn uploads_are_refused_before_their_bodies_arrive() {
    let site = Site::new();
    // The server asks for the body only once the upload has its place.
    let announce = |bytes: u64| {
        let mut stream = TcpStream::connect(site.api.url.trim_start_matches("http://")).unwrap();
        let headers =
            format!("host: test\r\nx-api-key: {}\r\nexpect: 100-continue\r\ncontent-length: {bytes}", Service::KEY);
        write!(stream, "PUT /api/v1/plugins/gate HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
        let status = BufReader::new(&stream).lines().next().unwrap().unwrap();
        (status.split(' ').nth(1).unwrap().to_owned(), stream)
    };
    assert_eq!(announce((64 << 20) + 1).0, "413");
    let stalled = [announce(100), announce(100)];
    assert_eq!([&stalled[0].0, &stalled[1].0, &announce(100).0], ["100", "100", "429"]);
    drop(stalled);
    wait_for("a free place", || site.api.upload("plugins/gate", &ignoring(2)).status == 200);
}

#[test]
fn the_document_resolves_all_its_references() {
    fn check(document: &Value, part: &Value) {
        if let Some(reference) = part["$ref"].as_str() {
            assert!(document.pointer(&reference[1..]).is_some(), "{reference} leads nowhere");
        }
        let members = part.as_object().into_iter().flat_map(|object| object.values());
        members.chain(part.as_array().into_iter().flatten()).for_each(|inner| check(document, inner));
    }
    let document = Site::new().api.get("openapi.json").expect(200);
    check(&document, &document);
    assert_eq!(document["components"]["schemas"]["Pipeline"]["required"], json!(["source", "outputs"]));
}

#[test]
fn the_server_outlives_its_database() {
    let postgres = Server::start(&[]);
    let project = Project::new(&postgres.db(), "version = 1\nname = 'empty'");
    let api = Service::start(&project);
    api.get("/readyz").expect(200);
    postgres.stop();
    api.get("/readyz").problem(503, "the metrics database cannot be used");
    api.get("/healthz").expect(200);
    postgres.restart();
    wait_for("the database", || api.get("/readyz").status == 200);
    api.get("runs").expect(200);
}

#[test]
fn an_address_in_use_is_a_clear_error() {
    let site = Site::new();
    let address = site.api.url.trim_start_matches("http://");
    site.project.millrace(&["serve", "--listen", address]).failure(1).says(&format!("cannot listen on {address}"));
    site.project.millrace(&["serve", "--listen", "8090"]).failure(2).says("--listen");
}
