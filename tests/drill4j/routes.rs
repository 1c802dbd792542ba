//! Drill4J's routes on `millrace serve`.

use std::{
    io::{Read, Write},
    net::TcpStream,
    thread,
};

use serde_json::{Value, json};

use super::{Drill, NONE, PARKED};
use crate::support::Child;

const KEY: &str = "the-admin-key-of-tests";
const RULES: &str = "/api/data-ingest/method-ignore-rules";

struct Service {
    process: Child,
    address: String,
}

impl Service {
    /// With no schedule, and no rebuilding but what is asked for.
    fn start(drill: &Drill) -> Self {
        drill.project.env("MILLRACE_DRILL4J_CRON", PARKED).env("MILLRACE_DRILL4J_REBUILD_STALE", "false");
        Self::as_configured(drill)
    }

    fn as_configured(drill: &Drill) -> Self {
        drill.project.env("MILLRACE_API_KEY", KEY).env("MILLRACE_DRILL4J_RETENTION_CRON", PARKED);
        let mut process = drill.project.spawn(&["serve", "--listen", "127.0.0.1:0"]);
        let line = process.wait_for_log("listening on http://");
        Self { address: line.rsplit("http://").next().unwrap().trim().to_owned(), process }
    }

    /// `request` is the method and the path. A reply that is not JSON comes as a string.
    fn send(&self, key: Option<&str>, request: &str, body: &str) -> (u16, Value) {
        let (mut stream, mut reply) = (TcpStream::connect(&self.address).unwrap(), String::new());
        let key = key.map_or(String::new(), |key| format!("X-Api-Key: {key}\r\n"));
        write!(stream, "{request} HTTP/1.0\r\n{key}Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        let body = reply.split_once("\r\n\r\n").unwrap().1;
        (reply[9..12].parse().unwrap(), serde_json::from_str(body).unwrap_or_else(|_| body.into()))
    }

    #[track_caller]
    fn ok(&self, request: &str, body: &str) -> Value {
        let (status, reply) = self.send(Some(KEY), request, body);
        assert_eq!(status, 200, "{request}: {reply}");
        reply
    }

    #[track_caller]
    fn refuses(&self, request: &str, body: &str, saying: &str) {
        let (status, reply) = self.send(Some(KEY), request, body);
        assert!(
            status == 400 && reply["message"].as_str().unwrap().contains(saying),
            "{request} {body}: {status} {reply}"
        );
    }

    #[track_caller]
    fn refresh(&self, query: &str) {
        assert_eq!(
            self.ok(&format!("POST /api/metrics/refresh{query}"), ""),
            json!({ "message": "Metrics were refreshed." })
        );
    }

    #[track_caller]
    fn status(&self, query: &str) -> Value {
        self.ok(&format!("GET /api/metrics/refresh-status{query}"), "")["data"].take()
    }
}

#[test]
fn every_route_needs_a_key_and_takes_drill4js_if_asked_to() {
    let drill = Drill::made();
    let hash = bcrypt::hash_with_result("se_cret", 4).unwrap().format_for_version(bcrypt::Version::TwoA);
    drill.with_backend().db.execute(&format!(
        "insert into auth.user values (1, 'ada', 'ADMIN', false), (2, 'bob', 'USER', false), (3, 'eve', 'ADMIN', true),
                                      (4, 'new', 'UNDEFINED', false);
         insert into auth.api_key select id, id, '{hash}', '2999-01-01' from auth.user;
         insert into auth.api_key values (5, 1, '{hash}', '2001-01-01')"
    ));
    assert_eq!(Service::start(&drill).send(Some("1_se_cret"), &format!("GET {RULES}"), "").0, 401);

    drill.project.env("MILLRACE_DRILL4J_KEYS", "true");
    let service = Service::start(&drill);
    service.ok("GET /api/v1/pipelines", "");
    assert_eq!(service.send(Some("1_se_cret"), "GET /api/v1/pipelines", "").0, 401);
    let routes = [
        ("POST /api/metrics/refresh?reset=perhaps", 403, 400),
        ("GET /api/metrics/refresh-status", 403, 200),
        ("GET /api/group-settings/g", 403, 200),
        ("PUT /api/group-settings/g", 403, 400),
        ("DELETE /api/group-settings/g", 403, 200),
        ("DELETE /api/data-management/groups/g/apps/a/builds/b", 403, 400),
        ("DELETE /api/data-management/groups/g/tests/sessions/s", 403, 400),
        (&format!("GET {RULES}"), 200, 200),
        (&format!("POST {RULES}"), 400, 400),
        (&format!("DELETE {RULES}/99"), 200, 200),
    ];
    for (route, as_user, as_admin) in routes {
        assert_eq!(service.send(None, route, ""), (401, json!("")), "{route}");
        let keys =
            ["1_wrong", "9_se_cret", "nonsense", "5_se_cret", "3_se_cret", "4_se_cret", "2_se_cret", "1_se_cret"];
        for (key, expected) in keys.into_iter().zip([401, 401, 401, 401, 403, 403, as_user, as_admin]) {
            let (status, reply) = service.send(Some(key), route, "");
            assert!(
                status == expected && (status == 200 || reply["message"].is_string()),
                "{route} {key}: {status} {reply}"
            );
        }
    }
    assert!(drill.count("millrace.audit a where a::text ~ 'Drill4J key 1 of ada'") > 0);
}

#[test]
fn group_settings_and_ignore_rules_are_kept_in_raw_data() {
    let drill = Drill::made();
    let (service, settings) = (Service::start(&drill), "/api/group-settings/it's%20mine");
    let get = || service.ok(&format!("GET {settings}"), "");
    assert_eq!(get(), json!({ "data": {} }));
    let saved =
        service.ok(&format!("PUT {settings}"), r#"{"retentionPeriodDays": 30, "metricsPeriodDays": 90, "other": 1}"#);
    assert_eq!(saved, json!({ "message": "Group settings saved" }));
    assert_eq!(drill.db.rows("table raw_data.group_settings"), ["it's mine|30|90"]);
    service.ok(&format!("PUT {settings}"), r#"{"metricsPeriodDays": 7}"#);
    assert_eq!(get(), json!({ "data": { "metricsPeriodDays": 7 } }));
    service.refuses(&format!("PUT {settings}"), r#"{"metricsPeriodDays": "soon"}"#, "soon");
    assert_eq!(service.ok(&format!("DELETE {settings}"), ""), json!({ "message": "Group settings cleared" }));
    assert_eq!(get(), json!({ "data": {} }));

    let add = format!("POST {RULES}");
    let wrong = [
        (r#""appId": "", "namePattern": "x""#, "appId"),
        (r#""appId": "a""#, "namePattern"),
        (r#""appId": "a", "namePattern": "x", "classnamePattern": """#, "classnamePattern"),
        (r#""appId": "a", "namePattern": "x\u0000""#, "namePattern"),
        (r#""appId": "a", "classnamePattern": "\\p{L}""#, "classnamePattern"),
        (r#""appId": "a", "namePattern": "a++""#, "namePattern"),
    ];
    for (fields, named) in wrong {
        service.refuses(&add, &format!(r#"{{"groupId": "g", {fields}}}"#), named);
    }
    let saved = service.ok(&add, r#"{"groupId": "g", "appId": "a", "namePattern": "\\yget$"}"#);
    assert_eq!(saved, json!({ "message": "Method ignore rule saved" }));
    let listed = service.ok(&format!("GET {RULES}"), "");
    assert_eq!(listed["data"][2], json!({ "id": 3, "groupId": "g", "appId": "a", "namePattern": "\\yget$" }));
    assert_eq!(service.ok(&format!("DELETE {RULES}/3"), ""), json!({ "message": "Method ignore rule deleted" }));
    service.refuses(&format!("DELETE {RULES}/three"), "", "three");
    assert_eq!(drill.count("raw_data.method_ignore_rules"), 2);
}

#[test]
fn refresh_catches_up_and_status_shows_the_slowest_pipeline() {
    let drill = Drill::made();
    let service = Service::start(drill.with_backend());
    assert_eq!(service.status(""), json!({}));
    drill.project.millrace(&["run", "--tenant", "shpo"]).success().says("no rows of tenant `shpo`");
    for table in ["etl_runs", "etl_metadata"] {
        assert_eq!(drill.db.value(&format!("select count(*) from metrics.{table}")), "0");
    }
    service.refresh("?groupId=bank");
    assert_eq!(drill.db.rows("select distinct group_id from metrics.build_method_coverage"), ["bank"]);
    assert_eq!(service.status("?groupId=shop"), json!({}));
    service.refresh("");
    drill.assert_right();
    let good = service.status("");
    assert!(good["status"] == "SUCCESS" && good["lastRowsProcessed"].as_u64() > Some(0), "{good}");
    assert!(["lastProcessedAt", "lastRunAt"].iter().all(|time| good[time].as_str().unwrap().ends_with('Z')), "{good}");
    assert!(good.get("errorMessage").is_none() && good["lastDuration"].is_u64(), "{good}");

    drill
        .raw(
            "insert into method_ignore_rules (id, group_id, app_id, name_pattern) values (4711, 'shop', 'orders', '(')",
        )
        .cover("");
    assert_eq!(service.send(Some(KEY), "POST /api/metrics/refresh", ""), (500, json!("Internal Server Error")));
    let (shop, bank) = (service.status("?groupId=shop"), service.status("?groupId=bank"));
    assert!(shop["status"] == "FAILED" && shop["errorMessage"].as_str().unwrap().contains("4711"), "{shop}");
    let time = |status: &Value, name| status[name].as_str().unwrap().to_owned();
    assert!(time(&shop, "lastProcessedAt") <= time(&good, "lastRunAt"), "{shop} {good}");
    assert!(time(&bank, "lastProcessedAt") > time(&good, "lastRunAt") && bank["status"] == "SUCCESS", "{bank} {good}");
    assert_eq!(service.status("")["status"], "FAILED");

    drill.db.execute("update metrics.etl_runs set lock_owner = 'backend', lock_expires_at = '2999-01-01'");
    assert_eq!(service.send(Some(KEY), "POST /api/metrics/refresh?groupId=bank&skipIfLocked=true", "").0, 500);
}

#[test]
fn reset_replaces_everything_of_its_group_and_no_watermark_passes_now() {
    let drill = Drill::made();
    drill.with_backend().expect().run();
    let history = "insert into metrics.method_daily_coverage (group_id, created_at_day) values ('shop', '2001-01-01'), ('bank', '2001-01-01');
                   insert into metrics.build_method_test_definition_coverage (group_id) values ('shop')";
    drill.db.execute(history);
    let service = Service::start(&drill);
    service.refresh("?groupId=shop&reset=true&finalTimestamp=32503680000000");
    let left = drill
        .db
        .rows("delete from metrics.method_daily_coverage where created_at_day < '2002-01-01' returning group_id");
    assert_eq!(left, ["bank"]);
    assert_eq!(drill.differences(), NONE);
    assert_eq!(drill.count("metrics.etl_metadata where last_processed_at > localtimestamp"), 0);
    drop(service);

    drill.extend("pipelines.per_test_coverage.enabled = false");
    Service::start(&drill).refresh("?groupId=shop&reset=true");
    assert_eq!(drill.db.rows("select distinct group_id from metrics.build_method_test_definition_coverage"), ["bank"]);
    drill.extend("").run();
    assert_eq!(drill.differences(), NONE);
}

#[test]
fn a_deletion_leaves_what_a_full_reload_would() {
    let drill = Drill::made();
    drill.cover(r#""test_id": "shop-launch-3-1", "build_id": "shop:orders:2", "instance_id": "shop:orders:2/1""#).run();
    let (service, group) = (Service::start(&drill), "DELETE /api/data-management/groups");
    service.refuses(&format!("{group}/bank/apps/orders/builds/shop:orders:1"), "", "no such build");
    service.refuses(&format!("{group}/bank/tests/sessions/shop-session-3"), "", "no such test session");

    let deleted = service.ok(&format!("{group}/bank/apps/orders/builds/bank:orders:1"), "");
    assert_eq!(deleted, json!({ "message": "Build data deleted successfully" }));
    let deleted = service.ok(&format!("{group}/shop/tests/sessions/shop-session-3"), "");
    assert_eq!(deleted, json!({ "message": "Test session data deleted successfully" }));
    for table in drill.db.rows("select tablename from pg_tables where schemaname = 'raw_data'") {
        assert_eq!(
            drill.count(&format!("raw_data.{table} r where r::text ~ 'bank:orders:1|shop-session-3|shop-launch-3'")),
            0,
            "{table}"
        );
    }
    drill.assert_right();

    // Where raw rows have expired, their metrics must outlast a deletion.
    drill.raw("delete from method_coverage where build_id = 'bank:orders:2'").run();
    service.ok(&format!("{group}/bank/apps/orders/builds/bank:orders:3"), "");
    assert_eq!(
        drill.db.rows("select distinct build_id from metrics.build_method_coverage where group_id = 'bank'"),
        ["bank:orders:2"]
    );
}

#[test]
fn a_reset_that_began_before_a_deletion_does_not_undo_it() {
    let drill = Drill::made();
    drill.run();
    let reset = ["run", "per_test_coverage", "--reset", "--tenant", "bank"];
    let mut first = drill.project.command(&reset);
    first.env("MILLRACE_FAULTS", "rebuild.caught_up=hang@1");
    let (mut first, service) = (Child::spawn(first), Service::start(&drill));
    first.wait_for_log("hanging at");
    thread::scope(|scope| {
        scope.spawn(|| service.ok("DELETE /api/data-management/groups/bank/apps/orders/builds/bank:orders:1", ""));
        drill.db.wait_until(
            "select count(*) > 0 from pg_stat_activity where datname = current_database() and wait_event = 'advisory'",
        );
        first.kill();
    });
    drill.project.millrace(&reset).success();
    drill.assert_right();
}

#[test]
fn a_refresh_finds_backdated_rows() {
    let drill = Drill::made();
    drill.run();
    drill.raw(
        "insert into test_launches (id, group_id, created_at) select 'imported ' || g, g, '2020-01-01' from unnest('{shop,bank}'::text[]) g;
         insert into build_methods (group_id, app_id, build_id, method_id, created_at)
         values ('shop', 'cart', 'shop:cart:1', 'shop/cart/24', '2020-01-01')",
    );
    let service = Service::start(&drill);
    service.refresh("?initTimestamp=0&finalTimestamp=32503680000000");
    drill.assert_right();
    assert_eq!(service.send(Some(KEY), "GET /api/metrics/refresh", "").1["message"], "the route takes another method");
}

#[test]
fn a_new_rule_is_applied_unasked_and_a_command_from_the_backends_shell_parks_nothing() {
    let drill = Drill::made();
    drill.run();
    drill.project.env("DRILL_SCHEDULER_ETL_JOB_CRON", "0/2 * * * * ?").env("LOG_LEVEL", "DEBUG");
    let mut service = Service::as_configured(&drill);
    service.process.wait_for_log("DEBUG");
    drill.project.env("DRILL_SCHEDULER_ETL_JOB_CRON", PARKED).unset("LOG_LEVEL");
    drill.project.millrace(&["run", "builds", "--reset"]).success().says("keeps its schedules");
    drill.project.millrace(&["apply"]).success().says("keeps its schedules");

    drill.raw(
        "insert into method_ignore_rules (group_id, app_id, name_pattern) values ('shop', 'cart', '^find$');
         insert into test_launches (id, group_id) values ('by the schedule', 'shop')",
    );
    let tables = ["test_launches", "methods", "method_daily_coverage", "build_method_test_definition_coverage"];
    let is_right =
        tables.map(|it| format!("(select count(*) from metrics.{it}) = (select count(*) from expected.{it})"));
    drill.expect().db.wait_until(&format!("select {}", is_right.join(" and ")));
    assert_eq!(drill.differences(), NONE);
}

#[test]
fn a_refresh_succeeds_only_once_all_that_was_committed_is_loaded() {
    let drill = Drill::made();
    drill.extend("tuning.writer_wait = '50ms'").run();
    let service = Service::start(&drill);
    let add =
        |id| format!("insert into raw_data.builds (id, group_id, app_id) values ('shop:cart:{id}', 'shop', 'cart')");
    let other = drill.db.session();
    other.execute("begin; select count(*) from metrics.builds");
    drill.raw(&add(4));
    service.refresh("");
    drill.assert_right();

    other.execute(&format!("commit; begin; {}", add(5)));
    drill.raw(&add(6));
    assert_eq!(service.send(Some(KEY), "POST /api/metrics/refresh", "").0, 500);
    other.execute("commit");
    service.refresh("");
    drill.assert_right();
}

#[test]
fn the_status_shows_a_first_run_that_is_under_way() {
    let drill = Drill::made();
    let service = Service::start(&drill);
    let obstacle = drill.db.session();
    obstacle.execute("begin; lock metrics.build_method_coverage in share mode");
    let mut run = drill.project.spawn(&["run", "builds", "coverage"]);
    drill.db.wait_until("select count(*) > 0 from millrace.drill4j_progress");
    let status = service.status("?groupId=shop");
    assert!(status["status"] == "LOADING" && status["lastProcessedAt"] == "1970-01-01T00:00:00Z", "{status}");
    obstacle.execute("commit");
    run.wait().success();
}

#[test]
fn a_preflight_needs_no_key() {
    let drill = Drill::made();
    let service = Service::start(&drill);
    let mut stream = TcpStream::connect(&service.address).unwrap();
    let asking = "Origin: http://ui.test\r\nAccess-Control-Request-Method: POST";
    write!(stream, "OPTIONS /api/metrics/refresh HTTP/1.0\r\n{asking}\r\n\r\n").unwrap();
    let reply = std::io::read_to_string(stream).unwrap();
    assert!(reply.contains(" 200 ") && reply.contains("access-control-allow-origin: http://ui.test"), "{reply}");
}
