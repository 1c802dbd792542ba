//! URLs, variables and files that libpq reads.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt};

use super::{answer_like_psql, ask, bare_project, refused_like_psql};
use crate::support::{Db, Server, Service, Sums, free_port, wait_for};

const PORT: &str = "current_setting('port')";

#[test]
fn every_form_of_a_url_leads_where_it_leads_psql() {
    let sockets = tempfile::tempdir().unwrap();
    fs::set_permissions(sockets.path(), fs::Permissions::from_mode(0o777)).unwrap();
    let folder = sockets.path().to_str().unwrap();
    let server = Server::start(&[("unix_socket_directories", folder)]);
    server.set_hba("local all all trust\nhost all all 127.0.0.1/32 trust");
    let port = server.port();
    let project = bare_project();
    project.write(
        ".pg_service.conf",
        format!("[other]\nport=1\n[shop]\n# ours\nhost=127.0.0.1\nport={port}\nuser=postgres\n"),
    );
    for (url, over_tcp) in [
        (format!("postgresql://postgres@127.0.0.1:{},127.0.0.1:{port}/postgres", free_port()), true),
        (format!("postgresql://postgres@/postgres?host=127.0.0.1&port={port}"), true),
        (format!("postgresql://?user=postgres&hostaddr=127.0.0.1&port={port}&keepalives_idle=5"), true),
        ("postgresql:///postgres?service=shop".to_owned(), true),
        (format!("postgresql://postgres@/postgres?host={folder}&port={port}&sslmode=require"), false),
        (format!("postgres://postgres@{}:{port}", folder.replace('/', "%2F")), false),
    ] {
        assert_eq!(answer_like_psql(&project, &url, "inet_client_addr() is not null"), over_tcp.to_string());
    }
    let socket = format!("postgres://postgres@/postgres?host={folder}&port={port}");
    refused_like_psql(&project, &format!("{socket}&requirepeer=someone_else"), "`requirepeer`");
    let with_options = format!("{socket}&options=-c%20my.note%3Da+b");
    assert_eq!(answer_like_psql(&project, &with_options, "current_setting('my.note')"), "a+b");
    project.env("PGHOST", folder).env("PGPORT", port.to_string()).env("PGUSER", "postgres");
    assert_eq!(answer_like_psql(&project, "postgres://", PORT), port.to_string());
}

#[test]
fn an_option_that_is_unknown_or_cannot_be_kept_is_an_error() {
    let url = Db::new().url();
    let project = bare_project();
    for (options, reason) in [
        ("sslMode=verify-full", "option `sslMode` is unknown; the closest is `sslmode`"),
        ("sslmode=verify", "`sslmode` must be `disable` or"),
        ("sslmode=require", "the server has no TLS"),
        ("ssl=true", "the server has no TLS"),
        ("connect_timeout=soon", "must be a whole number"),
        ("gssencmode=require", "`gssencmode` must be"),
        ("channel_binding=require", "`channel_binding=require` needs SCRAM"),
        ("target_session_attrs=standby", "not what `target_session_attrs=standby` asks for"),
        ("require_auth=scram-sha-256", "is `none`, which `require_auth` forbids"),
        ("require_auth=md5,!none", "either all with `!` or all without"),
        ("service=absent", "no service file defines `absent`"),
    ] {
        refused_like_psql(&project, &format!("{url}?{options}"), reason);
    }
    for (variable, value, reason) in [
        ("PGSSLMODE", "requir", "which PGSSLMODE sets"),
        ("PGSSLMODE", "require", "the server has no TLS"),
        ("PGREQUIRESSL", "1", "the server has no TLS"),
        ("PGCHANNELBINDING", "require", "needs SCRAM"),
        ("PGTARGETSESSIONATTRS", "read-only", "`target_session_attrs=read-only`"),
    ] {
        refused_like_psql(project.env(variable, value), &url, reason);
        let overriding = format!("{url}?sslmode=disable&channel_binding=disable&target_session_attrs=any");
        answer_like_psql(&project, &overriding, "true");
        project.unset(variable);
    }
    for url in [format!("{url}?password=a&hunter2=b"), "postgres://app:1/hunter2@127.0.0.1/shop".to_owned()] {
        ask(&project, &url, "true").failure(1).says("URL is not valid").never_says("hunter2");
    }
}

#[test]
fn a_password_is_sent_only_in_the_ways_that_are_allowed() {
    let server = Server::start(&[]);
    let db = server.admin();
    db.execute(
        "create role scram login password 'a:b?c'; create role plain login password 'a:b?c';
         set password_encryption = md5; create role hashed login password 'a:b?c'",
    );
    server.set_hba("host all plain 127.0.0.1/32 password\nhost all all 127.0.0.1/32 md5");
    let project = bare_project();
    for (role, method) in [("scram", "scram-sha-256"), ("plain", "password"), ("hashed", "md5")] {
        let url = db.url_as(&format!("{role}:a:b?c"));
        assert_eq!(answer_like_psql(&project, &url, "current_user"), role);
        ask(&project, &format!("{url}?require_auth=gss,{method}"), "true").success();
        let forbidden = format!("is `{method}`, which `require_auth` forbids");
        ask(&project, &format!("{url}?require_auth=none"), "true").failure(1).says(&forbidden);
        ask(project.env("PGREQUIREAUTH", format!("!{method}")), &url, "true").failure(1).says(&forbidden);
        project.unset("PGREQUIREAUTH");
    }

    project.write(".pgpass", format!("*:*:*:plain:wrong\n127.0.0.1:{}:*:scram:a\\:b?c\n", db.port()));
    fs::set_permissions(project.path(".pgpass"), fs::Permissions::from_mode(0o644)).unwrap();
    refused_like_psql(&project, &db.url_as("scram"), "asks for a password");
    fs::set_permissions(project.path(".pgpass"), fs::Permissions::from_mode(0o600)).unwrap();
    assert_eq!(answer_like_psql(&project, &db.url_as("scram"), "current_user"), "scram");
}

#[test]
fn of_several_hosts_the_right_kind_is_taken_also_after_a_failover() {
    let primary = Server::start(&[]);
    let sums = Sums::new(primary.db(), "id", &[]);
    let standby = primary.standby(&[]);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = |ports: [u16; 2], options: &str| {
        let [first, second] = ports;
        format!("postgres://postgres@127.0.0.1:{first},127.0.0.1:{second}/{}?{options}", sums.db.name())
    };
    let project = bare_project();
    for (kind, wanted, other) in [
        ("read-write", &primary, &standby),
        ("primary", &primary, &standby),
        ("read-only", &standby, &primary),
        ("standby", &standby, &primary),
        ("prefer-standby", &standby, &primary),
    ] {
        let url = url([other.port(), wanted.port()], &format!("target_session_attrs={kind}"));
        assert_eq!(answer_like_psql(&project, &url, PORT), wanted.port().to_string());
    }
    let past_silence = url([silent.local_addr().unwrap().port(), primary.port()], "connect_timeout=2");
    ask(&project, &past_silence, "true").success();

    sums.add(100).project.env("DATABASE_URL", url([standby.port(), primary.port()], ""));
    let api = Service::start(&sums.project);
    let run = || api.post("pipelines/events/runs?wait=true");
    run().expect(200);
    primary.stop();
    standby.promote();
    let promoted = sums.db.on(&standby);
    promoted.execute(&Sums::insert(100));
    wait_for("a run on the new primary", || run().status == 200);
    assert_eq!(promoted.value("select sum(n) from metrics.sums"), promoted.value("select sum(n) from events"));
}
