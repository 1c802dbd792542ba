//! A throwaway S3 server: SeaweedFS on loopback, driven with `curl` so that it owes nothing to the code under test.

use std::{
    fs,
    net::TcpListener,
    path::PathBuf,
    process::{Command, Stdio},
};

use tempfile::TempDir;

use super::{Child, need_program, wait_for};

/// A server with one empty bucket. Dropping it kills it.
pub struct S3 {
    _server: Child,
    dir: TempDir,
    ports: [u16; 8],
    curl: PathBuf,
}

impl S3 {
    pub const BUCKET: &str = "bucket";
    pub const REGION: &str = "us-east-1";
    pub const KEY: &str = "the-key-of-tests";
    pub const SECRET: &str = "the-secret-of-tests";

    /// Gives `None` if the test is to be skipped. It takes a few seconds, so start one for a whole story.
    pub fn start() -> Option<Self> {
        let (weed, curl) = (need_program("weed")?, need_program("curl")?);
        let dir = tempfile::Builder::new().prefix("millrace-s3-").tempdir().unwrap();
        let identities = serde_json::json!({ "identities": [{
            "name": "tests",
            "credentials": [{ "accessKey": Self::KEY, "secretKey": Self::SECRET }],
            "actions": ["Admin", "Read", "Write", "List"],
        }] });
        fs::write(dir.path().join("s3.json"), identities.to_string()).unwrap();

        // Held together, so that they differ.
        let listeners = [(); 8].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.map(|listener| listener.local_addr().unwrap().port());
        let settings = "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none \
                        -master.volumeSizeLimitMB=64 -volume.max=100 -volume.minFreeSpace=0 \
                        -s3 -s3.config=s3.json -s3.port.iceberg=0 -filer.localSocket=f.sock -s3.localSocket=s.sock";
        let mut command = Command::new(weed);
        command.args(settings.split_whitespace()).current_dir(dir.path()).stdin(Stdio::null());
        for (part, ports) in PARTS.iter().zip(ports.chunks(2)) {
            command.args([format!("-{part}.port={}", ports[0]), format!("-{part}.port.grpc={}", ports[1])]);
        }
        let s3 = Self { _server: Child::spawn(command), dir, ports, curl };
        wait_for("the S3 server", || s3.request("", &["-X", "PUT"]).is_some());
        wait_for("the S3 server's volumes", || s3.request("ready", &["-X", "PUT", "--data", "yes"]).is_some());
        s3.delete("ready");
        Some(s3)
    }

    /// Such as `http://127.0.0.1:41234`.
    pub fn endpoint(&self) -> String {
        format!("http://127.0.0.1:{}", self.ports[0])
    }

    /// The URL of a folder of the bucket, with the keys, the endpoint and the region.
    pub fn url(&self, folder: &str) -> String {
        let (key, secret, bucket, region) = (Self::KEY, Self::SECRET, Self::BUCKET, Self::REGION);
        format!("s3://{key}:{secret}@{bucket}/{folder}?endpoint={}&region={region}", self.endpoint())
    }

    #[track_caller]
    pub fn put(&self, key: &str, content: impl AsRef<[u8]>) {
        let file = tempfile::NamedTempFile::new_in(self.dir.path()).unwrap();
        fs::write(&file, content).unwrap();
        self.request(key, &["--upload-file", file.path().to_str().unwrap()]).expect("the object is stored");
    }

    #[track_caller]
    pub fn get(&self, key: &str) -> Vec<u8> {
        self.request(key, &[]).expect("the object is there")
    }

    #[track_caller]
    pub fn delete(&self, key: &str) {
        self.request(key, &["-X", "DELETE"]).expect("the object is removed");
    }

    /// The keys that begin with `prefix`, sorted, among the bucket's first thousand.
    #[track_caller]
    pub fn keys(&self, prefix: &str) -> Vec<String> {
        let listing = String::from_utf8(self.get("")).unwrap();
        let keys = listing.split("<Key>").skip(1).map(|rest| rest.split_once("</Key>").unwrap().0.to_owned());
        let mut keys: Vec<_> = keys.filter(|key| key.starts_with(prefix) && !key.ends_with('/')).collect();
        keys.sort();
        keys
    }

    fn request(&self, key: &str, arguments: &[&str]) -> Option<Vec<u8>> {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
        let escape = |byte: u8| if plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") };
        let mut curl = Command::new(&self.curl);
        curl.args(["--silent", "--fail", "--noproxy", "*", "--max-time", "60"])
            .args(["--aws-sigv4", &format!("aws:amz:{}:s3", Self::REGION)])
            .args(["--user", &format!("{}:{}", Self::KEY, Self::SECRET)])
            .args(["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"])
            .args(arguments)
            .arg(format!("{}/{}/{}", self.endpoint(), Self::BUCKET, key.bytes().map(escape).collect::<String>()));
        let output = curl.output().unwrap();
        output.status.success().then_some(output.stdout)
    }
}

/// Each takes two of the ports.
const PARTS: [&str; 4] = ["s3", "master", "volume", "filer"];

impl Drop for S3 {
    /// The server has no setting for where these sockets go.
    fn drop(&mut self) {
        for (part, ports) in PARTS.iter().zip(self.ports.chunks(2)) {
            fs::remove_file(format!("/tmp/seaweedfs-{part}-grpc-{}.sock", ports[1])).ok();
        }
    }
}
