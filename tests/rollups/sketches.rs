//! Stored sketches, merged in SQL and by a later pipeline.

use super::*;

/// Groups of 1 to 150,000 rows, whose sketches take every form. Users recur from group to group.
fn sketched(db: &Db) -> Project {
    db.execute(
        "select setseed(0.7);
         create table ev (id serial primary key, g int, who int, x float8);
         insert into ev (g, who, x)
         select g, g * 500 + n, case g % 3 when 0 then exp(random() * 20 - 10) when 1 then round((random() - 0.6) * 50) else -1 / random() end
         from unnest(array[1, 2, 5, 9, 300, 1500, 3000, 4000, 30000, 150000]) with ordinality size (rows, g), generate_series(1, rows) n;
         insert into ev (g, who, x) select 100 + n / 100, n, n from generate_series(0, 29999) n;
         insert into ev (g) values (0)",
    );
    let parts = output("parts", "", "by = ['g'], columns = { p = 'quantile(x, 0.9)', users = 'distinct(who)' }");
    let project = project(db, &format!("source = {{ table = 'ev', cursor = 'id' }}\n{parts}"));
    project.millrace(&["run"]).success();
    project
}

#[test]
fn sql_merges_sketches_in_any_grouping() {
    let db = Db::new();
    sketched(&db);
    let differs = "select g from parts group by g, p having (abs(millrace.quantile(p_sketch, 0.9) - p) <= abs(p) * 1e-9) is not true";
    assert_eq!(db.rows(differs), ["0"]);
    for group in ["least(g, 100)", "g < 7", "g % 2", "g between 7 and 8", "g < 150", "g > -1"] {
        for rank in [0.0, 0.03, 0.5, 0.99, 1.0] {
            let wrong = db.rows(&format!(
                "select * from (select {group} as key, millrace.quantile(p_sketch, {rank}) as found from parts group by 1) a
                 join (select {group} as key, percentile_disc({rank}) within group (order by x) from ev group by 1) b using (key)
                 where abs(found - percentile_disc) > 0.010001 * abs(percentile_disc) or num_nulls(found, percentile_disc) = 1"
            ));
            assert_eq!(wrong, [""; 0], "{group} at {rank}");
        }
        let wrong = db.rows(&format!(
            "select * from (select {group} as key, millrace.distinct_count(users_sketch) as found from parts group by 1) a
             join (select {group} as key, count(distinct who) from ev group by 1) b using (key)
             where (abs(found - count) <= case when count <= 1500 then 0 else 0.025 * count end) is not true"
        ));
        assert_eq!(wrong, [""; 0], "{group}");
    }
    let both = "select millrace.quantile(p_sketch, 0.5) is null, millrace.distinct_count(users_sketch) from parts";
    assert_eq!(db.value(&format!("{both} where false")), "t|0");
    for (call, expected) in [
        ("quantile(users_sketch, 0.5)", "not a sketch that `quantile` made"),
        ("distinct_count(p_sketch)", "not a sketch that `distinct` made"),
        ("quantile(p_sketch, 95)", "not between 0 and 1"),
    ] {
        let error = db.try_rows(&format!("select millrace.{call} from parts")).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }

    let role = format!("{}_dashboard", db.name());
    let dashboard = db.session();
    dashboard.execute(&format!(
        "create role {role}; grant select on parts to {role}; grant usage on schema millrace to {role}; set role {role}"
    ));
    assert!(dashboard.value(both).starts_with("f|"));
    let readable =
        "select relname from pg_class where relnamespace = 'millrace'::regnamespace and relkind in ('r', 'v')
                    and has_table_privilege(oid, 'select, insert, update, delete')
                    union all select proname from pg_proc where pronamespace = 'millrace'::regnamespace and prosecdef";
    assert_eq!(dashboard.rows(readable), [""; 0]);
}

#[test]
fn a_later_pipeline_merges_sketches_and_does_not_add_up_their_numbers() {
    let db = Db::new();
    db.execute("create table ev as select n as id, n / 10 as g, n % 70 as who from generate_series(0, 99) n");
    let parts = output("parts", "", "by = ['g'], columns = { users = 'distinct(who)', p = 'quantile(id, 0.5)' }");
    let later = |columns: &str| {
        let whole = output("whole", "", &format!("columns = {{ {columns} }}"));
        let source = "after = ['p']\nsource = { table = 'parts', mode = 'full' }";
        project(
            &db,
            &format!("source = {{ table = 'ev', mode = 'full' }}\n{parts}[pipelines.later]\n{source}\n{whole}"),
        )
    };
    later("users = 'distinct(users)', p = 'quantile(p, 1)', visits = 'sum(users + 0)'").millrace(&["run"]).success();
    assert_eq!(db.value("select users, p, visits from whole"), "70|99|100");
    later("users = 'sum(users)'").millrace(&["check"]).failure(2).says("`distinct(users)` merges the sketches");
}
