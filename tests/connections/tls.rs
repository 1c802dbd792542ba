//! Certificates as people make them, judged as psql judges them.

use std::fs;

use super::{answer_like_psql, ask, bare_project, refused_like_psql};
use crate::support::{Child, Project, Server};

const IS_ENCRYPTED: &str = "select ssl from pg_stat_ssl where pid = pg_backend_pid()";

/// Two authorities, and what the first has signed. With no extensions OpenSSL makes version 1, though from 3.2 on
/// only when asked to.
const CERTIFICATES: &str = r#"
key="-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
own() { openssl req -x509 $key -days 2 -subj /CN=$2 -keyout $1.key -out $1.crt; }
signed() { openssl req -x509 -CA root.crt -CAkey root.key $key -days 2 -subj /CN=$2 -keyout $1.key -out $1.crt \
           -addext basicConstraints=CA:FALSE "${@:3}"; }
first_version() {
    if [[ $(openssl req -help 2>&1) = *x509v1* ]]; then
        openssl req -config /dev/null -x509v1 -CA root.crt -CAkey root.key $key -subj /CN=$2 -keyout $1.key -out $1.crt
    else
        openssl req -new $key -subj /CN=$2 -keyout $1.key | openssl x509 -req -CA root.crt -CAkey root.key -out $1.crt
    fi
    [[ $(openssl x509 -in $1.crt -text) = *'Version: 1'* ]]
}
own root root; own other other; own self_signed localhost
signed named localhost -addext subjectAltName=DNS:localhost
signed misnamed localhost -addext subjectAltName=DNS:elsewhere
signed common_name localhost
first_version old localhost; first_version client postgres
touch index; echo 01 > number
printf '[ca]\ndefault_ca=d\n[d]\ndatabase=index\ncrlnumber=number\ndefault_md=sha256\ndefault_crl_days=2\n' > ca.cnf
ca() { openssl ca -config ca.cnf -cert root.crt -keyfile root.key "$@"; }
ca -gencrl -out empty.crl; ca -revoke named.crt; ca -gencrl -out revoked.crl
"#;

struct Site {
    server: Server,
    project: Project,
}

impl Site {
    fn start(settings: &[(&str, &str)]) -> Self {
        let project = bare_project();
        Child::spawn(project.shell(CERTIFICATES)).wait().success();
        let server = Server::start_with_tls(&[&[("ssl_ca_file", "root.crt")], settings].concat());
        fs::write(server.root_certificate(), project.read("root.crt")).unwrap();
        Self { server, project }
    }

    fn show(&self, certificate: &str) {
        for ending in ["crt", "key"] {
            let content = self.project.read(format!("{certificate}.{ending}"));
            fs::write(self.server.data_dir().join(format!("server.{ending}")), content).unwrap();
        }
        self.server.restart();
    }

    fn url(&self, options: &str) -> String {
        format!("postgres://postgres@localhost:{}/postgres?hostaddr=127.0.0.1&{options}", self.server.port())
    }

    #[track_caller]
    fn takes(&self, options: &str) {
        assert_eq!(answer_like_psql(&self.project, &self.url(options), IS_ENCRYPTED), "true");
    }

    #[track_caller]
    fn refuses(&self, options: &str, reason: &str) {
        refused_like_psql(&self.project, &self.url(options), reason);
    }
}

#[test]
fn the_certificates_of_postgresqls_manual_work_and_are_verified() {
    for version in ["TLSv1.2", "TLSv1.3"] {
        let site = Site::start(&[("ssl_max_protocol_version", version)]);
        for (certificate, root) in [("old", "root"), ("self_signed", "self_signed"), ("common_name", "root")] {
            site.show(certificate);
            site.takes("sslmode=require");
            site.takes(&format!("sslmode=verify-full&sslrootcert={root}.crt"));
            site.refuses(
                &format!("sslmode=verify-full&sslrootcert={root}.crt&host=elsewhere"),
                "is not for `elsewhere`",
            );
            site.refuses("sslmode=verify-ca&sslrootcert=other.crt", "certificate");
        }
    }
}

#[test]
fn only_the_roots_that_are_named_are_trusted() {
    let site = Site::start(&[]);
    let project = &site.project;
    site.show("misnamed");
    site.takes("sslmode=verify-ca&sslrootcert=root.crt");
    site.refuses("sslmode=verify-full&sslrootcert=root.crt", "is not for `localhost`");

    site.show("named");
    site.takes("sslmode=allow");
    site.takes("sslmode=verify-full&sslrootcert=root.crt&sslcrl=empty.crl");
    site.refuses("sslmode=verify-full&sslrootcert=root.crt&sslcrl=revoked.crl", "Revoked");
    site.refuses("sslmode=verify-full&sslrootcert=absent.crt", "cannot read `sslrootcert`");
    project.env("SSL_CERT_FILE", project.path("root.crt"));
    ask(project, &site.url("sslrootcert=system"), "true").success();
    ask(project, &site.url("sslrootcert=system&host=elsewhere"), "true").failure(1).says("is not for");
    ask(project, &site.url("sslrootcert=system&sslmode=require"), "true").failure(1).says("only with");
    site.refuses("sslmode=verify-ca", "only with a file in `sslrootcert`");
    for mode in ["require", "verify-ca", "verify-full"] {
        site.refuses(&format!("sslmode={mode}&sslrootcert=other.crt"), "is not signed by");
    }
    project.env("PGSSLROOTCERT", "other.crt");
    site.refuses("sslmode=require", "is not signed by");
    project.unset("PGSSLROOTCERT").write(".postgresql/root.crt", project.read("other.crt"));
    site.refuses("sslmode=require", "is not signed by");
}

#[test]
fn signing_in_is_bound_to_the_channel_or_done_by_certificate() {
    let site = Site::start(&[("ssl_max_protocol_version", "TLSv1.2")]);
    site.server.admin().execute("alter role postgres password 'pw'");
    site.show("old");
    site.refuses("channel_binding=require", "is `none` with no binding");
    site.refuses("sslmode=require&ssl_min_protocol_version=TLSv1.3", "TLS failed");

    site.server.set_hba("host all all 127.0.0.1/32 scram-sha-256");
    site.takes("password=pw&channel_binding=require");
    site.refuses("password=pw&channel_binding=require&sslmode=disable", "is `scram-sha-256` with no binding");

    site.server.set_hba("hostnossl all all 127.0.0.1/32 trust");
    assert_eq!(answer_like_psql(&site.project, &site.url("sslmode=prefer"), IS_ENCRYPTED), "false");

    site.server.set_hba("hostssl all all 127.0.0.1/32 cert");
    site.takes("sslcert=client.crt&sslkey=client.key");
    site.refuses("sslmode=require", "requires a valid client certificate");
}
