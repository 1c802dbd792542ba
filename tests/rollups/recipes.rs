//! Every recipe of the manual gives what its query over the raw rows does.

use super::*;

const PAGE: &str = include_str!("../../docs/recipes.md");

/// Rows of a month, in no order of time.
const ROWS: &str = "
    insert into requests (at, path, user_id, status, ms, props)
    select timestamptz '2027-03-10Z' + floor(random() * 30) * interval '1 day' + random() * interval '20 minutes',
           '/' || floor(random() ^ 2 * 6), floor(random() * 400), 200 + 300 * (random() < 0.1)::int, exp(random() * 8),
           jsonb_strip_nulls(jsonb_build_object('model', (array['s', 'l'])[1 + n % 3], 'tokens', floor(random() * 900)))
    from generate_series(1, 700) n;
    insert into payments (at, customer_id, kind, amount)
    select timestamptz '2027-03-10Z' + random() * interval '30 days', 1 + n % 3,
           case when n % 7 = 0 then 'refund' else 'charge' end, random() * 100
    from generate_series(1, 200) n;
    insert into calls (at, request_id, model, tokens)
    select timestamptz '2027-03-10Z' + random() * interval '30 days', floor(random() * 900), (array['s', 'l'])[1 + n % 2], n
    from generate_series(1, 300) n;
    insert into prices
    select model, timestamptz '2027-03-10Z' + random() * interval '30 days', round(random()::numeric, 3)
    from unnest(array['s', 'l']) model;
    insert into readings (at, meter, reading)
    select timestamptz '2027-03-10Z' + floor(random() * 720) * interval '1 hour', n % 3, floor(random() * 1000)
    from generate_series(1, 200) n";

fn fenced<'a>(text: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    text.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language))
}

/// Those that need a plugin of their own, or the others.
fn recipes(have_plugins: bool) -> Vec<&'static str> {
    PAGE.split("\n## ").skip(1).filter(|recipe| recipe.contains("\n[plugins]") == have_plugins).collect()
}

#[test]
fn every_recipe_equals_its_sql() {
    follow(&recipes(false), None);
}

#[test]
fn the_funnel_equals_its_sql() {
    if let Some(plugin) = crate::authoring::example("funnel") {
        follow(&recipes(true), Some(&plugin));
    }
}

fn follow(recipes: &[&str], funnel: Option<&[u8]>) {
    assert!(!recipes.is_empty());
    let db = Db::new();
    db.execute(fenced(PAGE, "sql").next().unwrap());
    db.execute("insert into customers values (1, 'America/New_York'), (2, 'Europe/Berlin'), (3, 'Asia/Kolkata')");
    db.execute("insert into prices values ('s', '2027-01-01Z', 0.001), ('l', '2027-01-01Z', 0.02)");
    db.execute("select setseed(0.3)");
    let pipelines: String = recipes.iter().flat_map(|recipe| fenced(recipe, "toml")).collect();
    let project = Project::new(&db, &format!("version = 1\nname = 'r'\n{pipelines}"));
    if let Some(plugin) = funnel {
        project.write("funnel/funnel.wasm", plugin);
    }
    for _ in 0..3 {
        db.execute(ROWS);
        project.millrace(&["run"]).success();
        for recipe in recipes {
            let title = recipe.lines().next().unwrap();
            assert!(fenced(recipe, "toml").next().unwrap().trim().lines().count() <= 15, "{title} is long");
            let [found, expected] = fenced(recipe, "sql").collect::<Vec<_>>()[..] else { panic!("{title}") };
            if !found.contains("millrace.quantile") {
                assert_same(&db, found.trim_end().trim_end_matches(';'), expected.trim_end().trim_end_matches(';'));
                continue;
            }
            let [found, expected] = [found, expected].map(|query| db.rows(query).join("|"));
            assert_eq!(found.split('|').count(), expected.split('|').count());
            for (found, expected) in found.split('|').zip(expected.split('|')).filter(|(a, b)| a != b) {
                let ratio = found.parse::<f64>().unwrap() / expected.parse::<f64>().unwrap();
                assert!((ratio - 1.0).abs() < 0.0101, "{title}: {found} for {expected}");
            }
        }
    }
}
