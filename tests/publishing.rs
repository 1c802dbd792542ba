//! Events reach REST endpoints and Kafka topics, whatever becomes of those meanwhile.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::Command,
    sync::{Arc, Mutex},
    thread,
};

use hmac::{Hmac, KeyInit, Mac};
use rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::{
    scheduler::{Serving, file, pipeline, project},
    support::{Child, Db, Project, Sums, Topic, wait_for},
};

/// An HTTP server that keeps what it is sent.
struct Endpoint {
    url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone)]
struct Request {
    headers: HashMap<String, String>,
    body: Vec<u8>,
    event: Value,
}

impl Endpoint {
    /// Answers with the `statuses` in turn, and then with 204.
    fn start(statuses: &'static [u16]) -> Self {
        Self::speaking("http", statuses, "", |stream| stream)
    }

    /// The same, with more `headers` in each answer.
    fn start_with_headers(statuses: &'static [u16], headers: &'static str) -> Self {
        Self::speaking("http", statuses, headers, |stream| stream)
    }

    /// Speaks TLS, with a certificate that it leaves in the project's `endpoint.crt`.
    fn start_with_tls(project: &Project) -> Self {
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=endpoint \
                       -keyout endpoint.key -out endpoint.crt -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
        let mut openssl = Command::new("openssl");
        openssl.args(request.split_whitespace()).current_dir(project.dir());
        Child::spawn(openssl).wait().success();
        let certificate = CertificateDer::from_pem_file(project.path("endpoint.crt")).unwrap();
        let key = PrivateKeyDer::from_pem_file(project.path("endpoint.key")).unwrap();
        #[allow(deprecated, reason = "it is the provider that the database driver uses")]
        let config = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = Arc::new(config.with_single_cert(vec![certificate], key).unwrap());
        Self::speaking("https", &[], "", move |stream| {
            StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream)
        })
    }

    fn speaking<S: Read + Write>(
        scheme: &str,
        statuses: &'static [u16],
        reply_headers: &'static str,
        wrap: impl Fn(TcpStream) -> S + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, requests) =
            (format!("{scheme}://{}/hush", listener.local_addr().unwrap()), Arc::new(Mutex::new(Vec::new())));
        let kept = requests.clone();
        thread::spawn(move || {
            for (stream, status) in listener.incoming().zip(statuses.iter().chain(std::iter::repeat(&204))) {
                let mut stream = BufReader::new(wrap(stream.unwrap()));
                let lines = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let header =
                    |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
                let headers: HashMap<_, _> = lines.filter_map(header).collect();
                // The sender has refused the certificate.
                let Some(length) = headers.get("content-length") else { continue };
                let mut body = vec![0; length.parse().unwrap()];
                stream.read_exact(&mut body).unwrap();
                kept.lock().unwrap().push(Request { headers, event: serde_json::from_slice(&body).unwrap(), body });
                let reply =
                    format!("HTTP/1.1 {status} X\r\n{reply_headers}Content-Length: 0\r\nConnection: close\r\n\r\n");
                stream.get_mut().write_all(reply.as_bytes()).and_then(|()| stream.get_mut().flush()).unwrap();
            }
        });
        Self { url, requests }
    }

    fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// Some fields of each event so far.
    fn fields(&self, names: &[&str]) -> Value {
        self.requests().iter().map(|request| pick(&request.event, names)).collect()
    }
}

fn pick(event: &Value, names: &[&str]) -> Value {
    names.iter().map(|name| event[name].clone()).collect()
}

fn publishing(db: &Db, parts: &[&str]) -> Project {
    let project = project(db, parts);
    project.env("NO_PROXY", "127.0.0.1");
    project
}

#[test]
fn an_event_names_files_and_folders() {
    let (db, endpoint) = (Db::new(), Endpoint::start(&[]));
    let pipeline = "[pipelines.a]
        source.files = { path = 'in/*.csv', settle = '0s' }
        outputs = { lake.files.folder = 'lake', rows.table = 'metrics.rows' }";
    let project = publishing(&db, &[&format!("publish.plain.url = '{}'", endpoint.url), pipeline]);
    project.write("in/1.csv", "n\n1\n").millrace(&["run"]).success();
    assert_eq!(endpoint.fields(&["source", "target"]), json!([["files", "folder lake, metrics.rows"]]));
}

#[test]
fn a_command_publishes_its_runs_signed_in_each_format_and_stores_no_secret() {
    let (db, [plain, extended, hook]) = (Db::new(), [(); 3].map(|()| Endpoint::start(&[])));
    let destinations = "publish.plain = { url = '${PLAIN}', secret = '${SECRET}' }
                        publish.extended = { url = '${EXTENDED}', format = 'extended' }";
    let settings = "on_success = { url = '${HOOK}', secret = '${SECRET}', sql = 'table ready' }";
    let project = publishing(&db, &[destinations, &pipeline("a", settings)]);
    project.env("PLAIN", &plain.url).env("EXTENDED", &extended.url).env("HOOK", &hook.url).env("SECRET", "hush-hush");
    project.millrace(&["run"]).failure(1);
    db.execute("create table ready ()");
    project.millrace(&["run", "--reset"]).success();

    assert_eq!(
        plain.fields(&["type", "pipeline", "source", "target", "incremental", "rows", "state"]),
        json!([
            ["run", "a", "events", "metrics.a", true, 3, "error"],
            ["run", "a", "events", "metrics.a", false, 3, "complete"]
        ])
    );
    assert_eq!(hook.fields(&["run", "state"]), json!([[2, "complete"]]));
    for Request { headers, body, event } in plain.requests().into_iter().chain(hook.requests()) {
        let signed = [format!("{}.", headers["millrace-timestamp"]).into_bytes(), body].concat();
        let mac = Hmac::<Sha256>::new_from_slice(b"hush-hush").unwrap().chain_update(signed).finalize();
        assert_eq!(headers["millrace-signature"], format!("sha256={}", hex::encode(mac.into_bytes())));
        assert_eq!(event["id"], headers["millrace-event-id"]);
        assert!(event["size"].as_u64() > Some(0) && event["duration"].as_f64() > Some(0.0), "{event}");
        assert!(event["start"].is_string() && event["stop"].is_string() && event["load_start"].is_null(), "{event}");
    }
    let event = &extended.requests()[0].event;
    for stage in ["extract", "load"] {
        let [start, stop, duration] = ["start", "stop", "duration"].map(|part| &event[format!("{stage}_{part}")]);
        assert!(start.is_string() && stop.is_string() && duration.as_f64() > Some(0.0), "{event}");
    }
    let stored = db.value("select schema_to_xml('millrace', true, false, '')");
    assert!(stored.contains("${SECRET}") && !stored.contains("hush"));
}

#[test]
fn a_server_tries_again_with_the_same_id_past_a_silent_destination_and_a_refused_event() {
    let (db, flaky, picky) = (Db::new(), Endpoint::start(&[503]), Endpoint::start(&[422]));
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let destinations = format!(
        "publish = {{ silent.url = 'http://{}/hush', flaky.url = '{}', picky.url = '{}' }}",
        silent.local_addr().unwrap(),
        flaky.url,
        picky.url
    );
    let server = Serving::start(&publishing(&db, &[&destinations, &pipeline("a", "")]));
    for _ in 0..2 {
        server.ask("POST /api/v1/pipelines/a/runs?wait=true", 200);
    }
    db.wait_until("select array_agg(name) = '{silent,silent}' from millrace.outbox join millrace.destinations d on d.id = destination_id");
    assert_eq!(flaky.fields(&["run"]), json!([[1], [1], [2]]));
    let ids = flaky.fields(&["id"]);
    assert!(ids[0] == ids[1] && ids[1] != ids[2], "{ids}");
    assert_eq!(picky.requests().iter().filter(|request| request.event["run"] == 1).count(), 2);
    assert!(
        server.ask("GET /metrics", 200).contains(r#"millrace_events_unsent{project="ops",destination="silent"} 2"#)
    );
    assert!(!server.child.stderr().contains("hush"));
}

#[test]
fn a_dead_destination_fails_no_run_and_its_events_are_bounded() {
    let (db, dead) = (Db::new(), Endpoint::start(&[500; 9]));
    let project =
        publishing(&db, &["history = { unsent = 2, runs = 1 }\npublish.dead.url = '${URL}'", &pipeline("a", "")]);
    project.env("URL", "hush").millrace(&["check"]).failure(2).says("this is not an HTTP URL").never_says("hush");
    project.env("URL", &dead.url).millrace(&["run"]).success().says("500 Internal Server Error").never_says("hush");
    project.millrace(&["run"]).success();
    project.millrace(&["run"]).success().says("dropped 1 unsent event");
    assert_eq!(
        db.rows("select run_id from millrace.outbox join millrace.runs r on r.id = run_id order by 1"),
        ["2", "3"]
    );

    project.write("millrace.toml", file(&[&pipeline("a", "")]));
    project.millrace(&["apply"]).success().says("destination `dead` is in force but not in the file");
    project.millrace(&["apply", "--prune"]).success();
    assert_eq!(db.value("select count(*) from millrace.outbox"), "0");
}

#[test]
fn an_https_destination_gets_its_events_once_its_certificate_is_trusted() {
    let db = Db::new();
    let project = publishing(&db, &["publish.safe.url = '${URL}'", &pipeline("a", "")]);
    let endpoint = Endpoint::start_with_tls(&project);
    project.env("URL", &endpoint.url).millrace(&["run"]).success().says("certificate").never_says("hush");
    assert_eq!(endpoint.fields(&["run"]), json!([]));
    db.execute("update millrace.destinations set due_at = now()");
    project.env("SSL_CERT_FILE", project.path("endpoint.crt")).millrace(&["run"]).success();
    assert_eq!(endpoint.fields(&["run"]), json!([[1], [2]]));
}

#[test]
fn a_chain_spans_commands_and_requests() {
    let (db, endpoint) = (Db::new(), Endpoint::start(&[]));
    let destination = format!("publish.airflow = {{ url = '{}', events = ['run', 'chain'] }}", endpoint.url);
    let failing = pipeline("c", "on_success.sql = 'select 1 / 0'");
    let project = publishing(&db, &[&destination, &pipeline("a", ""), &pipeline("b", ""), &failing]);
    project.millrace(&["run", "a", "--chain", "nightly:1", "--chain-continues"]).success();
    let server = Serving::start(&project);
    server.ask("POST /api/v1/pipelines/b/runs?wait=true&chain=", 400);
    server.ask("POST /api/v1/pipelines/b/runs?wait=true&chain=nightly:1", 200);
    project.millrace(&["run", "c", "--chain", "other"]).failure(1);
    db.wait_until("select count(*) = 0 from millrace.outbox");
    assert_eq!(
        endpoint.fields(&["type", "chain", "state", "rows"]),
        json!([
            ["started", "nightly:1", null, null],
            ["run", "nightly:1", "complete", 3],
            ["run", "nightly:1", "complete", 3],
            ["finished", "nightly:1", "complete", 6],
            ["started", "other", null, null],
            ["run", "other", "error", 3],
            ["finished", "other", "error", 3],
        ])
    );
    let starts = endpoint.fields(&["start"]);
    assert!(starts.as_array().unwrap().iter().all(|event| event[0].as_str().unwrap().ends_with('Z')), "{starts}");
}

#[test]
fn the_self_check_names_a_stuck_run_a_growing_lag_and_a_lost_source() {
    let (db, source, endpoint) = (Db::new(), Db::new(), Endpoint::start(&[]));
    source.execute(crate::scheduler::EVENTS);
    let settings = format!(
        "tuning.self_check_interval = '500ms'\npublish.pager = {{ url = '{}', events = ['self_check'] }}",
        endpoint.url
    );
    let far = pipeline("far", "").replace("source = {", &format!("source = {{ database = '{}',", source.url()));
    let project = publishing(&db, &[&settings, &pipeline("a", "schedule = 'continuous'"), &far]);
    let _server = Serving::start(project.env("MILLRACE_FAULTS", "sink.before_commit=hang@1"));
    db.execute(&format!("drop database {} with (force)", source.name()));
    wait_for("all three problems", || {
        endpoint.requests().iter().any(|Request { event, .. }| {
            let found: Value =
                event["problems"].as_array().unwrap().iter().map(|it| pick(it, &["check", "pipeline"])).collect();
            event["ok"] == false && found == json!([["database", "far"], ["stuck", "a"], ["lag", "a"]])
        })
    });
}

#[test]
fn the_self_check_names_retention_that_fails() {
    let (db, endpoint) = (Db::new(), Endpoint::start(&[]));
    let pager = format!("publish.pager = {{ url = '{}', events = ['self_check'] }}", endpoint.url);
    let retention = "{}.retention = { metrics = '1d', schedule = '* * * * * ?', statements = ['delete from nowhere'] }";
    let sums =
        Sums::new(db, "id", &["tuning.self_check_interval = '500ms'", &pager, "{}.source.time = 'at'", retention]);
    sums.add(3).project.millrace(&["run"]).success();
    let _server = Serving::start(&sums.project);
    wait_for("the problem", || {
        let requests = endpoint.requests();
        let mut problems = requests.iter().flat_map(|request| request.event["problems"].as_array().unwrap());
        problems.any(|it| it["check"] == "retention" && it["message"].to_string().contains("nowhere"))
    });
}

#[test]
fn runs_reach_a_kafka_topic() {
    let Some(topic) = Topic::create() else { return };
    let db = Db::new();
    let destinations = "publish.good = { kafka = { brokers = '${BROKERS}', topic = '${TOPIC}' }, format = 'extended' }
                        publish.bad.kafka = { brokers = '${BROKERS}', topic = 'missing' }";
    let project = publishing(&db, &[destinations, &pipeline("a", "")]);
    let mut server = Serving::start(project.env("BROKERS", &topic.brokers).env("TOPIC", &topic.name));
    for _ in 0..2 {
        server.ask("POST /api/v1/pipelines/a/runs?wait=true", 200);
    }
    server.child.wait_for_log("there is no topic `missing`");
    wait_for("both events", || topic.records().len() == 2);
    let records = topic.records();
    assert!(records.iter().all(|record| record["key"] == "a"));
    let events: Vec<Value> = records.iter().map(|record| record["value"].clone()).collect();
    assert_eq!(events.iter().map(|event| pick(event, &["run", "rows"])).collect::<Value>(), json!([[1, 3], [2, 0]]));
    assert!(events[0]["load_duration"].is_number());
}

#[test]
fn a_destination_is_left_alone_for_as_long_as_it_asks() {
    let dated = "Date: Sun, 06 Nov 1994 08:00:00 GMT\r\nRetry-After: Sun, 06 Nov 1994 11:00:00 GMT\r\n";
    let endpoints = [
        ("seconds", Endpoint::start_with_headers(&[429], "Retry-After: 7200\r\n")),
        ("dated", Endpoint::start_with_headers(&[503], dated)),
        ("endless", Endpoint::start_with_headers(&[413], "Retry-After: 18446744073709551615\r\n")),
        ("garbled", Endpoint::start_with_headers(&[503; 20], "Retry-After: soon\r\n")),
    ];
    let destinations = endpoints.each_ref().map(|(name, endpoint)| format!("publish.{name}.url = '{}'", endpoint.url));
    let db = Db::new();
    let project = publishing(&db, &[&destinations.join("\n"), &pipeline("a", "")]);
    for _ in 0..2 {
        project.millrace(&["run"]).success();
    }
    let hours =
        "select name, round(extract(epoch from due_at - now()) / 3600)::int from millrace.destinations order by 2";
    assert_eq!(db.rows(hours), ["garbled|0", "seconds|2", "dated|3", "endless|24"]);
    let [(_, patient), ..] = &endpoints;
    assert_eq!(patient.fields(&["run"]), json!([[1]]));

    db.execute("update millrace.destinations set due_at = now()");
    project.millrace(&["run"]).success();
    assert_eq!(patient.fields(&["run"]), json!([[1], [1], [2], [3]]));
}

#[test]
fn a_condition_is_told_once_when_it_begins_and_once_when_it_ends() {
    let (db, endpoint) = (Db::new(), Endpoint::start(&[]));
    let pager = format!("publish.pager = {{ url = '{}', when = {{ failed = true, stale = true }} }}", endpoint.url);
    let project = publishing(&db, &[&pager, &pipeline("a", "")]);
    let told = || endpoint.fields(&["type", "pipeline", "condition", "state"]);
    project.millrace(&["run"]).success();
    assert_eq!(told(), json!([]));

    db.execute("alter table events rename to away");
    project.millrace(&["run"]).failure(2);
    project.millrace(&["run"]).failure(2);
    let reason = endpoint.fields(&["reason"]).to_string();
    assert!(reason.contains("there is no table `events`"), "{reason}");
    db.execute("alter table away rename to events");
    project.millrace(&["run"]).success();
    let failure = [json!(["alert", "a", "failed", "firing"]), json!(["alert", "a", "failed", "resolved"])];
    assert_eq!(told(), json!(failure));

    let edited = project.read("millrace.toml").replace("cursor = 'id'", "cursor = 'id', where = 'n > 0'");
    project.write("millrace.toml", edited).millrace(&["run"]).success();
    project.millrace(&["run"]).success();
    project.millrace(&["run", "--reset"]).success();
    let staleness = [json!(["alert", "a", "stale", "firing"]), json!(["alert", "a", "stale", "resolved"])];
    assert_eq!(told(), json!([failure, staleness].concat()));
}

#[test]
fn lag_is_told_once_across_nodes_and_restarts() {
    let (db, endpoint) = (Db::new(), Endpoint::start(&[]));
    let pager = format!("publish.pager = {{ url = '{}', when.lag = '1h' }}", endpoint.url);
    let project = publishing(&db, &[&pager, &pipeline("a", "")]);
    project.millrace(&["apply"]).success();
    db.execute("update millrace.pipelines set updated_at = now() - interval '2 hours'");
    let mut nodes = [Serving::start(&project), Serving::start(&project)];
    wait_for("the alert", || !endpoint.requests().is_empty());
    for node in &mut nodes {
        node.child.terminate().success();
    }

    let nodes = [Serving::start(&project), Serving::start(&project)];
    nodes[0].ask("POST /api/v1/pipelines/a/runs?wait=true", 200);
    wait_for("its end", || endpoint.requests().len() > 1);
    project.millrace(&["run"]).success();
    db.wait_until("select not exists (select from millrace.outbox)");
    assert_eq!(endpoint.fields(&["condition", "state"]), json!([["lag", "firing"], ["lag", "resolved"]]));
}
