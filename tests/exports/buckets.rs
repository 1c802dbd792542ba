//! How a bucket is addressed and signed for, and what a failed upload leaves, as a server that notes requests sees it.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use super::{Fixture, SOURCE};
use crate::support::{Signal, wait_for};

/// An empty bucket that keeps nothing, and refuses every part of a multipart upload.
#[derive(Default)]
struct Bucket {
    /// The head of each request.
    requests: Mutex<Vec<String>>,
    /// While this is locked, no part is answered.
    gate: Mutex<()>,
}

impl Bucket {
    /// Also gives its URL.
    fn start() -> (Arc<Self>, String) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let bucket = Arc::new(Self::default());
        let served = bucket.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let bucket = served.clone();
                thread::spawn(move || bucket.answer(&stream));
            }
        });
        (bucket, url)
    }

    fn answer(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        let mut head = String::new();
        while reader.read_line(&mut head)? > 2 {}
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        io::copy(&mut reader.take(length.unwrap_or(0)), &mut io::sink())?;
        self.requests.lock().unwrap().push(head.clone());
        let (status, body) = match head.split_once(' ').unwrap_or_default().0 {
            "GET" if head.contains("list-type") => (200, "<ListBucketResult></ListBucketResult>"),
            "GET" | "HEAD" => (404, ""),
            "POST" => (200, "<InitiateMultipartUploadResult><UploadId>up</UploadId></InitiateMultipartUploadResult>"),
            "PUT" if head.contains("partNumber") => {
                drop(self.gate.lock());
                (403, "")
            }
            "DELETE" => (204, ""),
            _ => (200, ""),
        };
        write!(stream, "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
    }

    /// How many requests had all these parts.
    fn count(&self, parts: &[&str]) -> usize {
        self.requests.lock().unwrap().iter().filter(|head| parts.iter().all(|part| head.contains(part))).count()
    }
}

fn lake(url: &str) -> String {
    format!("outputs.lake.files = {{ folder = '{url}', format = 'csv' }}")
}

#[test]
fn the_endpoint_the_token_and_the_style_of_address_reach_the_request() {
    let (bucket, url) = Bucket::start();
    let it = Fixture::new(&[SOURCE, &lake("s3://lake/a?region=r")]);
    it.project.env("AWS_ENDPOINT_URL_S3", &url).env("AWS_ENDPOINT_URL", format!("{url}/other"));
    it.project.env("AWS_ACCESS_KEY_ID", "key").env("AWS_SECRET_ACCESS_KEY", "secret").env("AWS_SESSION_TOKEN", "own");
    it.run(&["check"]).success();
    assert_eq!(bucket.count(&["GET /lake/a/_millrace/owner", "x-amz-security-token: own\r"]), 1);

    // As a proxy, the server is asked for a host that need not resolve.
    it.project.env("HTTP_PROXY", &url).env("http_proxy", &url).env("no_proxy", "127.0.0.1");
    let options = "region=r&endpoint=http://localhost&addressing_style=virtual&session_token=hush+a/b==";
    it.define("", &[SOURCE, &lake(&format!("s3://KEY:SECRET@lake/a?{options}"))]);
    it.run(&["apply"]).success().never_says("hush");
    it.run(&["check"]).success().never_says("hush");
    let signed =
        ["GET http://lake.localhost/a/_millrace/owner", "Credential=KEY/", "x-amz-security-token: hush+a/b==\r"];
    assert!(bucket.count(&signed) > 0, "{:?}", bucket.requests);
    assert!(!it.db.value("select schema_to_xml('millrace', true, false, '')").contains("hush"));

    for (folder, message) in [
        ("s3://lake/a?region=r&session_token=t", "set `AWS_SESSION_TOKEN`"),
        ("s3://lake/a?region=r&addressing_style=host", "`path` or `virtual`"),
        ("s3://my.lake/a?region=r&addressing_style=virtual", "a dot in its name"),
    ] {
        it.define("", &[SOURCE, &lake(folder)]);
        it.run(&["check"]).failure(2).says(message);
    }
}

#[test]
fn a_multipart_upload_is_aborted_when_it_fails_and_when_its_run_is_ended() {
    let (bucket, url) = Bucket::start();
    let it = Fixture::new(&[]);
    it.define("retries = 0", &[SOURCE, &lake(&format!("s3://key:secret@lake/a?region=r&endpoint={url}"))]);
    it.db.execute("alter table events add note text default repeat('x', 150000)");
    let begun_and_aborted = || [bucket.count(&["POST ", "?uploads"]), bucket.count(&["DELETE ", "uploadId=up"])];
    it.run(&["run"]).failure(1);
    assert_eq!(begun_and_aborted(), [1, 1]);

    let gate = bucket.gate.lock().unwrap();
    let parts = bucket.count(&["partNumber"]);
    let mut run = it.project.spawn(&["run"]);
    wait_for("a part", || bucket.count(&["partNumber"]) > parts);
    run.signal(Signal::SIGTERM);
    it.db.wait_until("select count(*) = 2 from millrace.runs where finished_at is not null");
    drop(gate);
    run.wait().failure(1);
    assert_eq!(begun_and_aborted(), [2, 2]);
}
