//! Clients that hold connections and ask for nothing.

use std::{
    io::{ErrorKind, Read, Write},
    net::TcpStream,
};

use super::{Site, TOML, unserved};
use crate::support::{Service, wait_for};

const MAX_ANONYMOUS: usize = 256;

/// Each begins a connection and never gets further.
const OPENINGS: [&str; 4] = [
    "",
    "GET /healthz HTTP/1.1\r\nHost: a",
    "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n",
    "POST /console/session HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n{",
];

fn open(api: &Service, opening: &str) -> TcpStream {
    let mut stream = TcpStream::connect(api.url.trim_start_matches("http://")).unwrap();
    stream.write_all(opening.as_bytes()).unwrap();
    stream.set_nonblocking(true).unwrap();
    stream
}

/// Reads what has arrived.
fn is_open(mut stream: &TcpStream, received: &mut Vec<u8>) -> bool {
    stream.read_to_end(received).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

#[test]
fn connections_without_a_key_are_few_and_brief_and_keep_nobody_out() {
    let Site { api, project: _project, .. } = Site::new();
    let request = format!("GET /api/v1/me HTTP/1.1\r\nHost: a\r\nX-API-KEY: {}\r\n\r\n", Service::KEY);
    let mut keyed = open(&api, &request);
    let mut replies = Vec::new();
    let mut await_reply = |keyed: &TcpStream, count: usize| {
        wait_for("a reply", || {
            assert!(is_open(keyed, &mut replies));
            String::from_utf8_lossy(&replies).matches("200 OK").count() == count
        });
    };
    await_reply(&keyed, 1);

    let idle: Vec<_> = OPENINGS.iter().cycle().take(MAX_ANONYMOUS + 40).map(|opening| open(&api, opening)).collect();
    let still_open = || idle.iter().filter(|stream| is_open(stream, &mut Vec::new())).count();
    api.with_headers(&[]).get("/healthz").expect(200);
    api.get("pipelines").expect(200);
    wait_for("the oldest to be closed", || still_open() <= MAX_ANONYMOUS);
    assert!(still_open() > 0);
    keyed.write_all(request.as_bytes()).unwrap();
    await_reply(&keyed, 2);

    wait_for("all to be closed", || still_open() == 0 && !is_open(&keyed, &mut Vec::new()));
}

#[test]
fn a_short_admin_key_is_refused() {
    let (_db, project) = unserved(TOML);
    for key in ["x", "fifteen-letters", "x               "] {
        let serve = project.env("MILLRACE_API_KEY", key).millrace(&["serve", "--listen", "127.0.0.1:0"]);
        serve.failure(2).says("at least 16 characters");
    }
}
