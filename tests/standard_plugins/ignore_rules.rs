use millrace_model::LookupTable;
use serde_json::json;

use super::*;

fn kept_ids(opening: Opening, batches: &[Batch]) -> Vec<String> {
    let kept = run(&mut IGNORE_RULES.open(opening).unwrap(), batches).unwrap();
    lines(&kept.iter().map(|batch| batch.select(["id"]).unwrap()).collect::<Vec<_>>())
}

const COLUMNS: &str = "id int32, path text, x int16, d numeric, r float32, flag bool, u uuid, day date, at timestamptz";

#[test]
fn rules_in_settings_agree_with_sql() {
    let db = Db::new();
    db.execute(
        "CREATE TABLE hits AS SELECT id, (ARRAY['/health', '/healthz', '/cart', '', '/é'])[id % 6] AS path,
             nullif(id % 5, 4)::int2 AS x, (ARRAY[1.0, 1.00, 2.5])[id % 4] AS d, (id % 7 / 10.0)::real AS r,
             id % 11 = 0 AS flag, md5((id % 3)::text)::uuid AS u, date '2026-01-01' + id % 13 AS day,
             timestamptz '2026-01-01' + id % 17 * interval '1 hour' AS at
         FROM generate_series(1, 300) id",
    );
    let batches = split(&read(&db, COLUMNS, "hits ORDER BY hits.id"), 70);
    let (health, three) = (json!({ "column": "path", "matches": "^/health" }), json!({ "column": "x", "equals": 3 }));
    for (rules, sql) in [
        (json!([]), "false"),
        (
            json!([health, { "column": "path", "matches": "^/\\w$|art" }]),
            "path IN ('/health', '/healthz', '/cart', '/é')",
        ),
        (json!([three, { "column": "x", "equals": [0, 100_000] }]), "x IN (0, 3)"),
        (json!([{ "column": "x", "equals": 3, "not": true }, three]), "true"),
        (json!([{ "column": "path", "matches": "h", "not": true }]), "path !~ 'h' OR path IS NULL"),
        (json!([{ "column": "path", "null": true }, { "column": "d", "equals": 1 }]), "path IS NULL OR d = 1"),
        (json!([{ "column": "x", "null": false }]), "x IS NOT NULL"),
        (json!([{ "all": [health, three] }]), "path ~ '^/health' AND x = 3"),
        (json!([{ "all": [health, three], "not": true }]), "(path ~ '^/health' AND x = 3) IS NOT TRUE"),
        (json!([{ "column": "r", "equals": 0.1 }, { "column": "flag", "equals": true }]), "r = '0.1' OR flag"),
        (json!([{ "column": "u", "equals": "C4CA4238-A0B9-2382-0DCC-509A6F75849B" }]), "u = md5('1')::uuid"),
        (json!([{ "column": "day", "equals": "2026-01-05" }]), "day = '2026-01-05'"),
        (json!([{ "column": "at", "equals": "2026-01-01 05:00:00+02:00" }]), "at = '2026-01-01 03:00'"),
    ] {
        let expected = db.rows(&format!("SELECT id FROM hits WHERE ({sql}) IS NOT TRUE ORDER BY id"));
        assert_eq!(kept_ids(opening(&fields(COLUMNS), json!({ "rules": rules })), &batches), expected, "{sql}");
    }
}

const METHODS: &str = "id int32, tenant text, app int32, class text, name text";
const RULES: &str = "id int32, tenant text, app int64, class_pattern text, name_pattern text";

fn with_lookup(rules: Batch, equals: Value, matches: Value) -> Opening {
    let lookup = json!({ "name": "rules", "id": "id", "equals": equals, "matches": matches });
    let lookups = vec![LookupTable { name: "rules".into(), data: rules }];
    Opening { lookups, ..opening(&fields(METHODS), json!({ "lookup": lookup })) }
}

#[test]
fn rules_in_a_lookup_agree_with_sql() {
    let db = Db::new();
    db.execute(
        "CREATE TABLE methods AS SELECT id, 't' || nullif(id % 401, 0) AS tenant, nullif(id % 4, 3) AS app,
             'com/x/C' || nullif(id % 23, 0) AS class, 'm' || nullif(id % 19, 0) AS name
         FROM generate_series(1, 3000) id;
         CREATE TABLE rules AS SELECT id, 't' || nullif(id % 350, 0) AS tenant, nullif(id % 3, 2)::int8 AS app,
             '/C' || nullif(id % 11, 5) || '$' AS class_pattern, CASE WHEN id % 4 = 0 THEN '^m1' || id % 9 END AS name_pattern
         FROM generate_series(1, 3000) id",
    );
    let batches = split(&read(&db, METHODS, "methods ORDER BY methods.id"), 500);
    let rules = read(&db, RULES, "rules");
    let (scope, patterns) =
        (json!({ "tenant": "tenant", "app": "app" }), json!({ "class": "class_pattern", "name": "name_pattern" }));
    let same = "(r.tenant, r.app) = (m.tenant, m.app)";
    for (equals, matches, sql) in [
        (scope.clone(), patterns, format!("{same} AND (class ~ class_pattern OR name ~ name_pattern)")),
        (scope, json!({}), same.into()),
        (json!({}), json!({ "name": "name_pattern" }), "name ~ name_pattern".into()),
    ] {
        let expected = db
            .rows(&format!("SELECT id FROM methods m WHERE NOT EXISTS (SELECT FROM rules r WHERE {sql}) ORDER BY id"));
        assert!((100..2900).contains(&expected.len()));
        assert_eq!(kept_ids(with_lookup(rules.clone(), equals.clone(), matches.clone()), &batches), expected, "{sql}");
        assert_eq!(kept_ids(with_lookup(rules.slice(0, 0), equals, matches), &batches).len(), 3000);
    }
}

#[test]
fn a_bad_rule_in_a_lookup_is_named() {
    let rules = read(
        &Db::new(),
        RULES,
        r"(VALUES (7, 't', 1, 'Dto$', ''), (8, 't', 1, '\p{L}+', NULL), (9, 't', 1, '', NULL), (10, 't', 1, 'fine', NULL))
          AS rules (id, tenant, app, class_pattern, name_pattern)",
    );
    let matches = json!({ "class": "class_pattern", "name": "name_pattern" });
    let message = refusal(&IGNORE_RULES, with_lookup(rules.clone(), json!({ "app": "app" }), matches));
    for expected in [
        "rule 7 of lookup `rules`, name_pattern: the pattern is empty",
        r"rule 8 of lookup `rules`, class_pattern: pattern `\p{L}+`: PostgreSQL has no `\p`",
        "rule 9 of lookup `rules`, class_pattern: the pattern is empty",
    ] {
        assert!(message.contains(expected), "{message}");
    }
    assert!(!message.contains("rule 10"), "{message}");

    for (equals, expected) in [
        (json!({ "app": "tenant" }), "with.lookup.equals.app: `app` is int32, but the lookup's `tenant` is text"),
        (json!({ "tenant": "tenants" }), "lookup `rules` has no column `tenants`; the closest is `tenant`"),
        (json!({}), "give `equals`, `matches` or both"),
    ] {
        let message = refusal(&IGNORE_RULES, with_lookup(rules.clone(), equals, json!({})));
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn mistakes_in_settings_are_named() {
    let rule = |rule: Value| json!({ "rules": [{ "column": "x", "null": true }, rule] });
    for (settings, expected) in [
        (json!({}), "give `with.rules`, `with.lookup` or both"),
        (json!({ "lookup": { "name": "rules", "equals": { "x": "x" } } }), "the step has no lookup `rules`"),
        (
            rule(json!({ "column": "pth", "matches": "a" })),
            "with.rules[1]: the input has no column `pth`; the closest is `path`",
        ),
        (rule(json!({ "column": "path", "match": "a" })), "unknown field `match`"),
        (rule(json!({ "column": "path", "null": "yes" })), "with.rules[1].null: invalid type: string \"yes\""),
        (rule(json!({ "column": "path" })), "with.rules[1]: give `column` and one of"),
        (rule(json!({ "column": "path", "matches": "a", "null": true })), "give `column` and one of"),
        (rule(json!({ "column": "x", "matches": "a" })), "a pattern needs text, but `x` is int16"),
        (rule(json!({ "column": "x", "equals": 1.5 })), "`1.5` is no int16"),
        (rule(json!({ "column": "at", "equals": "2026-01-01 05:00" })), "is no timestamptz with an offset"),
        (rule(json!({ "all": [] })), "`all` is empty"),
        (
            rule(json!({ "all": [{ "column": "path", "matches": "(" }] })),
            "with.rules[1].all[0]: pattern `(`: a `(` is not closed",
        ),
        (rule(json!({ "column": "path", "matches": "((a{255}){255}){255}" })), "too large"),
        (rule(json!({ "column": "path", "matches": "(".repeat(100_000) })), "groups nest more than"),
    ] {
        let message = refusal(&IGNORE_RULES, opening(&fields(COLUMNS), settings));
        assert!(message.contains(expected), "{message}");
    }
}
