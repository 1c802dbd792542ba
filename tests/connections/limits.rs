//! Time limits that a role has, and those that a connection needs.

use super::{AT_GATE, GATE, GATE_FUNCTION};
use crate::support::{Db, Sums};

#[test]
fn a_roles_time_limits_stop_no_run() {
    let db = Db::new();
    let limits = "array['statement_timeout', 'idle_in_transaction_session_timeout', 'transaction_timeout']";
    // Every statement that looks at a row, on either side, fails while a limit is in force.
    db.execute(&format!(
        "create function unlimited() returns boolean stable language plpgsql as $$ begin
             assert not exists (select from pg_settings where name = any ({limits}) and setting <> '0');
             return true;
         end $$;
         create schema metrics;
         create table metrics.sums (key int primary key, n bigint check (unlimited()))"
    ));
    let sums = Sums::new(db, "id", &["{}.source.where = 'unlimited()'", "{}.source.tenant = 'key'"]);
    sums.add(100).db.execute(&format!(
        "do $$ declare it text; begin
             for it in select name from pg_settings where name = any ({limits}) loop
                 execute format('alter role postgres in database %I set %s = ''1h''', current_database(), it);
             end loop;
         end $$"
    ));
    sums.db.try_rows("select unlimited()").unwrap_err();
    for command in [&["check"][..], &["run"], &["verify"], &["run", "--reset"]] {
        sums.project.millrace(command).success();
    }
    sums.assert_exact();
}

#[cfg(target_os = "linux")]
#[test]
fn a_source_that_vanishes_in_a_read_is_given_up_and_read_again() {
    use std::{
        io,
        net::{TcpListener, TcpStream},
        sync::mpsc,
        thread,
    };

    use socket2::{SockFilter, SockRef};

    let sums = Sums::new(Db::new(), "id", &[GATE, r#"{}.source.database = "${SOURCE}""#]);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let keepalive = "keepalives_idle=1&keepalives_interval=1&keepalives_count=2";
    let url = format!("postgres://postgres@{}/{}?{keepalive}", listener.local_addr().unwrap(), sums.db.name());
    let port = sums.db.port();
    let (accepted, clients) = mpsc::channel();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            for ends in [[&client, &server], [&server, &client]] {
                let [mut from, mut to] = ends.map(|end| end.try_clone().unwrap());
                to.set_nodelay(true).unwrap();
                thread::spawn(move || io::copy(&mut from, &mut to));
            }
            accepted.send(client).unwrap();
        }
    });

    let gate = sums.add(5000).db.session();
    gate.execute(GATE_FUNCTION);
    gate.execute("select pg_advisory_lock(1)");
    let mut run = sums.project.env("SOURCE", url).spawn(&["run"]);
    sums.db.wait_until(AT_GATE);
    // From here on these sockets hear no packet, and so answer none, as if their machine were off.
    const RETURN: u16 = 0x06;
    for client in clients.try_iter() {
        SockRef::from(&client).attach_filter(&[SockFilter::new(RETURN, 0, 0, 0)]).unwrap();
    }
    run.wait_for_log("trying again");
    drop(gate);
    run.wait().success().says("stopped answering");
    sums.assert_exact();
}

#[test]
fn check_prints_json_when_a_database_is_down() {
    let sums = Sums::new(Db::new(), "id", &[r#"{}.source.database = "${SOURCE}""#]);
    let down = format!("postgres://app@127.0.0.1:{}/shop", crate::support::free_port());
    for variable in ["SOURCE", "DATABASE_URL"] {
        let report = sums.project.env(variable, &down).millrace(&["check", "--json"]).failure(1).json();
        assert_eq!(report["findings"][0]["severity"], "error");
        assert!(report["findings"][0]["message"].as_str().unwrap().contains("cannot connect to database `shop`"));
    }
}
