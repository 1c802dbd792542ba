//! What is inferred changes no value and drops no row, and each refusal has a way out.

use millrace_codec::text;
use millrace_connectors::files::{self, FileFormat, ReadOptions, Reader};

use super::{ALL, Inbox};

/// The columns and the rows of a CSV file, or the error.
fn read(file: &str) -> String {
    let options = ReadOptions { format: Some(FileFormat::Csv), ..ReadOptions::default() };
    let batch = match files::read_from(file.as_bytes(), &options).and_then(Reader::into_batch) {
        Ok(batch) => batch,
        Err(error) => return error.to_string(),
    };
    let column = |(field, column): (&millrace_model::Field, _)| {
        let cells: Vec<_> = (0..batch.rows()).filter_map(|row| text::cell(&field.ty, column, row)).collect();
        format!("{} {}: {}", field.name, field.ty, cells.join(" / "))
    };
    batch.pairs().map(column).collect::<Vec<_>>().join(". ")
}

#[test]
fn a_row_is_skipped_only_if_the_header_is_shown_to_be_below_it() {
    for (file, expected) in [
        ("title\nHome | Shop\nCart | Shop\n", "title text: Home | Shop / Cart | Shop"),
        ("tags\na;b\nc;d\ne\n", "tags text: a;b / c;d / e"),
        ("tags\nx\n\na|b\nc|d\n", "tags text: x / a|b / c|d"),
        ("pair\na|1\nb|2\n", "pair text: a|1 / b|2"),
        ("Sales\nshop,n\na,1\n", "shop text: a. n int64: 1"),
        ("Sales, spring\n\nshop;n;day\na;1;2024-01-31\n", "shop text: a. n int64: 1. day date: 2024-01-31"),
    ] {
        assert_eq!(read(file), expected);
    }
    assert!(read("name\nSmith, Ann\nJones, Bob\n").starts_with("line 2: cell 2 holds ` Ann`"));
    assert!(read("id,n\n1,2\nid,n\n3,4\n").starts_with("line 3: the header comes again"));

    let inbox = Inbox::new("{ path = 'inbox/*.csv', columns = { shop = 'text', city = 'text' } }", "");
    inbox.put("a.csv", "Shops\nshop,city\na,Oslo\n").put("b.csv", "b,Rome\nshop,city\nc,Bern\n").run();
    assert_eq!(inbox.rows(), ["a|Oslo"]);
    assert!(inbox.project.read("inbox/imperror/b.csv.error").contains("there is no column `shop`"));
}

#[test]
fn a_value_keeps_its_digits_or_stays_text() {
    for (values, expected) in [
        ("1.10 1.1 2.20", "v text: 1.10 / 1.1 / 2.20"),
        ("10.50 3.25 7", "v numeric: 10.50 / 3.25 / 7"),
        ("2024.1.5 2024.10.15", "v text: 2024.1.5 / 2024.10.15"),
        ("2024-01-05T10:00:00.123456789Z", "v text: 2024-01-05T10:00:00.123456789Z"),
        ("2024-01-05T10:00:00.123456000Z", "v timestamptz: 2024-01-05 10:00:00.123456+00"),
        ("1.234.567 \"0,5\"", "v numeric: 1234567 / 0.5"),
    ] {
        assert_eq!(read(&format!("v\n{}", values.replace(' ', "\n"))), expected);
    }
    for code in ["1.100.200", "555 123 456", "12E3"] {
        assert!(read(&format!("v\n7\n{code}")).contains("could be a number or a code"), "{code}");
    }
    assert!(read("tags,kg\n\"1,2\",1.234\n").contains("`1.234` could be 1.234 or 1234"));

    let inbox = Inbox::new(ALL, "");
    inbox.put("a.csv", "v\n1.2\n").run();
    inbox.put("b.csv", "v\n1.10\n1.1\n").run().says("`1.1` and `1.10` would be one number");
}

#[test]
fn a_feed_with_decimal_commas_never_has_a_point_assumed() {
    let (commas, thousands) = ("item,n\na,\"1.234,5\"\n", "item,n\nb,2.000\n");
    let told = "{ path = 'inbox/*.csv', decimal_mark = 'comma' }";
    let inbox = Inbox::new(ALL, "");
    inbox.put("first.csv", "item,n\nc,0.5\n").run();
    inbox.put("a.csv", commas).put("b.csv", thousands).run().says("`2.000` could be 2.000 or 2000; set `decimal_mark`");
    inbox.put("b.csv", thousands).run().says("could be 2.000 or 2000");
    inbox.project.millrace(&["verify"]).success();

    // The first files are looked at together.
    let inbox = Inbox::new(ALL, "");
    inbox.put("a.csv", thousands).put("b.csv", commas).run();
    assert_eq!(inbox.rows(), ["a|1234.5"]);

    let inbox = Inbox::new(ALL, "");
    inbox.put("b.csv", thousands).run();
    inbox.put("a.csv", commas).run().says("a value such as `2.000` was read as 2");
    inbox.define(told, "");
    inbox.put("a.csv", commas).project.millrace(&["run", "--reset"]).success();
    assert_eq!(inbox.rows(), ["a|1234.5", "b|2000"]);
}

#[test]
fn declaring_a_wider_type_widens_the_tables_that_were_made_with_the_inferred_one() {
    let top = "outputs.top.table = 'top'
        outputs.top.steps = [{ plugin = 'rollup', with = { by = ['k'], columns = { most = 'max(n)', all = 'sum(n)' } } }]";
    let inbox = Inbox::new(ALL, top);
    inbox.put("a.csv", "k,n\na,10\n").run();
    inbox.put("b.csv", "k,n\na,10.5\n").run().says("declare `numeric` in `columns`");
    inbox.define("{ path = 'inbox/*.csv', columns.n = 'numeric' }", top);
    inbox.project.millrace(&["check"]).success();
    inbox.put("b.csv", "k,n\na,10.5\n").run();
    assert_eq!(inbox.rows(), ["a|10", "a|10.5"]);
    assert_eq!(inbox.db.rows("TABLE top"), ["a|10.5|20.5"]);
    inbox.project.millrace(&["verify"]).success();
}

#[test]
fn long_and_reserved_names_load_under_others() {
    let question = "Насколько вероятно, что вы порекомендуете нас";
    let header = format!("\"{question} другу\",\"{question} коллеге\",xmin");
    let inbox = Inbox::new(ALL, "");
    inbox.put("a.csv", format!("{header}\n1,2,3\n")).run().never_says("not loaded");
    inbox.put("b.csv", format!("{}\n4,5,6\n", header.to_uppercase())).run();
    assert_eq!(inbox.rows(), ["1|2|3", "4|5|6"]);
    assert_eq!(inbox.db.value("SELECT sum(xmin_) FROM t"), "9");

    let later = format!("{question} соседу");
    let file = format!("{header},\"{later}\"\n7,8,9,ten\n");
    inbox.put("c.csv", file).run().says("declare them in `columns`");
    inbox.define(&format!("{{ path = 'inbox/*.csv', columns.'{later}' = 'text', optional = ['{later}'] }}"), "");
    inbox.project.millrace(&["run", "--reset"]).success();
    assert_eq!(inbox.rows(), ["1|2|3|NULL", "4|5|6|NULL", "7|8|9|ten"]);
}

#[test]
fn a_step_does_not_read_a_column_whose_type_nothing_shows() {
    let most = "outputs.t.steps = [{ plugin = 'rollup', with.by = ['k'], with.columns.most = 'max(v)' }]";
    let inbox = Inbox::new("'inbox/*.csv'", most);
    inbox.put("a.csv", "k,v\na,\n").project.millrace(&["run"]).failure(1).says("`v` is empty in the first files");
    inbox.put("b.csv", "k,v\na,9\na,10\n").run();
    assert_eq!(inbox.db.rows("select most from t"), ["10"]);
}
