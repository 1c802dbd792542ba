//! Types that travel as text keep their own order and equality, or are refused.

use super::*;

const SOURCE: &str = "source = { table = 'ev', cursor = 'id' }\n";

fn table() -> Db {
    let db = Db::new();
    db.execute(
        "create extension citext; create type level as enum ('debug', 'warning', 'fatal');
         create table ev (id serial primary key, level level, code char(4), email citext, address inet, price money);
         insert into ev (level, code, email, address) values
             ('warning', 'a', 'Ann@x', '10.0.0.1'), ('fatal', 'ab', 'ann@x', '10.0.0.2'), ('debug', 'a', 'bo@x', '::1')",
    );
    db
}

#[test]
fn enums_keep_their_order_and_padding_does_not_count() {
    let db = table();
    let columns = r#"least = "min(level)", worst = "max(level)", bad = "count(*) filter (where level >= 'warning')", a = "count(*) filter (where code = 'a ' and length(code) = 1)""#;
    let fine = output("fine", "", &format!("by = ['code as c'], columns = {{ {columns} }}"));
    let all =
        output("total", "from = 'fine',", r#"columns = { worst = "max(worst)", a = "sum(a) filter (where c = 'a')" }"#);
    let project = project(&db, &format!("{SOURCE}{fine}{all}"));
    for change in [
        "select",
        "alter type level add value 'error' before 'fatal'",
        "insert into ev (level, code) values ('error', 'a')",
    ] {
        db.execute(change);
        project.millrace(&["run"]).success();
        assert_same(
            &db,
            r#"select trim(c), "least", worst, bad, a from fine"#,
            "select trim(code), min(level), max(level), count(*) filter (where level >= 'warning'),
                    count(*) filter (where code = 'a ') from ev group by code",
        );
        assert_same(&db, "table total", "select max(level), count(*) filter (where code = 'a') from ev");
    }
}

#[test]
fn what_cannot_mean_the_same_is_refused() {
    let db = table();
    for (settings, expected) in [
        ("by = ['email']", "citext"),
        ("columns.x = 'count(distinct email)'", "citext"),
        ("columns.x = 'max(address)'", "`inet` arrives as text"),
        ("columns.x = 'min(price)'", "`money` arrives as text"),
        ("columns.x = 'last(id by level)'", "`enum` arrives as text"),
        (r#"by = ["address = '10.0.0.1' as x"]"#, "`inet` arrives as text"),
        (r#"by = ["level = 'fatl' as x"]"#, "the enum has no such label"),
    ] {
        project(&db, &format!("{SOURCE}{}", output("o", "", settings))).millrace(&["check"]).failure(2).says(expected);
    }
    let keyed = "outputs.o = { table = 'o', columns = ['code', 'level'], key = ['code'], merge.level = 'max' }";
    project(&db, &format!("{SOURCE}{keyed}")).millrace(&["check"]).failure(2).says("not their type's order");
}

#[test]
fn ignore_rules_compare_as_the_type_does() {
    let db = table();
    let rules = [("email", "ANN@X"), ("code", "a"), ("address", "10.0.0.2"), ("address", "0:0::1")];
    let outputs = rules.iter().enumerate().map(|(number, (column, value))| {
        let step =
            format!("{{ plugin = 'ignore-rules', with.rules = [{{ column = '{column}', equals = '{value}' }}] }}");
        format!("outputs.o{number} = {{ table = 'o{number}', columns = ['id'], steps = [{step}] }}\n")
    });
    project(&db, &format!("{SOURCE}{}", outputs.collect::<String>())).millrace(&["run"]).success();
    for (number, (column, value)) in rules.iter().enumerate() {
        assert_same(&db, &format!("table o{number}"), &format!("select id from ev where {column} <> '{value}'"));
    }
}
