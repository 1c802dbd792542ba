//! Patterns mean in `ignore-rules` what they mean to PostgreSQL's `~`.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;

use super::*;
use crate::support::Session;

/// Patterns that must be honoured if PostgreSQL takes them, apart by spaces.
const KNOWN: &str = r#"
    ^com/x/ com\.x ^(toString|hashCode|equals)$ Order1[0-9]{2}Handler$ (?i)dto$ \$\$ ^(?!com/).*Test .*\$\d+ (?<!a)b
    \yab\y \ma \Ma a\M \Y a\b a\B a\Z \Aa a.b ^b a$ (?n)^b (?n)a$ (?p)a.b (?w)a.b (?n)a[^x]b (?n)a\Wb (?m)a\Db ***=a.b
    ***:(?i)A (?q)a.b (?iq)A.B (?x)a#c (?ic)A [\d] [\w-] [a\]] []a] [^]a] [a-] [--a] [[:alpha:]] [[:<:]]a a[[:>:]] [[.a.]-c]
    [[=a=]] [^\W\d] [\b] [[] [a&&b] [a~~b] (?i)[^a] (?i)[[:upper:]] (?i)É (a|b)\1 (?i)(a)\1 ^(\w+)\s\1$ ^(?:(.)\1)+$
    (a*)(a*)b\1 (a)(b)\2\1 (a)\1* (?<=a|bc)c (?<=a+)b (?=(a))a(b)\1 a{,2} a{2 a{1,2}? a{ {a} a} a] () (|a)b ()* (^)*a (?:$)+ a|
    \x61 \u0061 \U00000061 \141 \0 \12 \cJ \e (?#c)a a(?#c)* \_ \- \é
    \p{L} (?<n>a) (?P<n>a) a*+ a++ a{1}+ \Qa\E a(?i)b (?i:a) (?>a) \z \h \x{61} a** ^* (?=a)* a{256} a{2,1} [b-a] [a-c-e]
    [\y] [[:foo:]] [\d-x] \1 (a\1) (a)(?=\1) \8 ***? ***a (?z)a (?i ( ) [ [] \ * \u61 \c
"#;

const PIECES: &str = r"a a a b b c A B é É 1 _ - . . ^ $ | | * * + ? *? {2} {0} {1,2} {0,} { } ( ( ( ) ) ) (?: (?: (?= (?! (?<= (?<!
    [ ] [ab] [^a] [a-c] [A-b] [[:upper:]] [^[:alnum:]] [\w-] [\S] \w \W \s \d \D \n \y \Y \m \M \A \Z \b \B \. \1 \1 \2 (a) (.) (\w*) # (?#)";

struct Oracle {
    session: Session,
    texts: Batch,
}

impl Oracle {
    fn new(texts: &[String]) -> Self {
        let db = Db::new();
        db.execute(&format!(
            "CREATE COLLATION unicode_classes (locale = 'C.UTF-8');
             CREATE TABLE texts AS SELECT id::int, text COLLATE unicode_classes AS text
             FROM json_array_elements_text($json${}$json$) WITH ORDINALITY AS given (text, id)",
            json!(texts)
        ));
        Self { session: db.session(), texts: read(&db, "id int32, text text", "texts ORDER BY texts.id") }
    }

    /// Whether the pattern was compared, or why the plugin refuses one that PostgreSQL takes.
    fn compare(&self, pattern: &str) -> Result<bool, String> {
        let sql = format!("SELECT id FROM texts WHERE text ~ $quote${pattern}$quote$ ORDER BY id");
        let rules = json!({ "rules": [{ "column": "text", "matches": pattern, "not": true }] });
        match (self.session.try_rows(&sql), IGNORE_RULES.open(opening(self.texts.fields(), rules))) {
            (Ok(expected), Ok(mut step)) => {
                let kept =
                    run(&mut step, std::slice::from_ref(&self.texts)).unwrap_or_else(|e| panic!("{pattern}: {e}"));
                let got = lines(&kept.iter().map(|batch| batch.select(["id"]).unwrap()).collect::<Vec<_>>());
                let differing = got.iter().chain(&expected).filter(|id| got.contains(id) != expected.contains(id));
                let text = |id: &String| lines(&[self.texts.slice(id.parse::<usize>().unwrap() - 1, 1)]).remove(0);
                assert!(
                    got == expected,
                    "{pattern:?} differs on {:?}",
                    differing.take(30).map(text).collect::<Vec<_>>()
                );
                Ok(true)
            }
            (Err(error), Ok(_)) => panic!("{pattern:?} is taken, but PostgreSQL says: {error}"),
            (Ok(_), Err(PluginError::Settings(message))) => Err(message),
            (Err(error), Err(PluginError::Settings(_))) if error.contains("regular expression") => Ok(false),
            (expected, Err(error)) => panic!("{pattern:?}: {error}; PostgreSQL: {expected:?}"),
        }
    }
}

fn texts(random: &mut StdRng) -> Vec<String> {
    let letters = ["a", "a", "a", "b", "b", "c", "A", "B", "é", "É", "1", "_", "-", " ", "\n", "."];
    let mut texts: Vec<String> =
        (0..150).map(|n| (0..n % 7).map(|_| *letters.choose(random).unwrap()).collect()).collect();
    let chosen = [
        "com/x/Foo",
        "com.x",
        "toString",
        "Order123Handler",
        "UserDTO",
        "a$$b",
        "org/ATest",
        "A$12",
        "a\nb",
        "a\n",
        "a.b",
        "a\u{8}",
        "a\\",
        "]",
        "[",
        "&",
        "ab ab",
        "aabb",
        "abba",
        "aA",
        "a{,2}",
        "a{",
        "{a}",
        "a}",
        "a]",
        "\u{1b}",
        "bcc",
    ];
    texts.extend(chosen.map(String::from));
    texts
}

#[test]
fn known_patterns_agree() {
    let oracle = Oracle::new(&texts(&mut StdRng::seed_from_u64(1)));
    for pattern in KNOWN.split_whitespace().chain(["", "(?x) a b # c\n c", "(?x)a\\ b", "(?x)[ ]", "(?x)a{ 1 , 2 }b"]) {
        oracle.compare(pattern).unwrap();
    }
}

#[test]
fn random_patterns_agree_or_are_refused() {
    let cases = std::env::var("MILLRACE_PATTERN_CASES").map_or(500, |cases| cases.parse().unwrap());
    let mut random = StdRng::seed_from_u64(2);
    let oracle = Oracle::new(&texts(&mut random));
    let pieces: Vec<&str> = PIECES.split_whitespace().chain([" "]).collect();
    let (mut compared, mut refused) = (0, 0);
    for _ in 0..cases {
        let mut pattern =
            (*["", "", "", "(?i)", "(?n)", "(?x)", "(?p)", "(?w)"].choose(&mut random).unwrap()).to_owned();
        pattern.extend((0..random.random_range(1..9)).map(|_| *pieces.choose(&mut random).unwrap()));
        pattern += &")".repeat(pattern.matches('(').count().saturating_sub(pattern.matches(')').count()));
        match oracle.compare(&pattern) {
            Ok(valid) => compared += usize::from(valid),
            Err(message) => {
                assert!(message.contains("cannot be honoured"), "{message}");
                refused += 1;
            }
        }
    }
    assert!(compared > cases / 3 && refused < cases / 50, "{compared} compared, {refused} refused");
}

/// Only scripts that have long been stable, since the server's Unicode is older than the plugin's.
#[test]
fn classes_and_cases_agree_beyond_ascii() {
    let blocks = [1..0x250, 0x391..0x3a2, 0x3a3..0x3d0, 0x400..0x480, 0x660..0x66a, 0x2000..0x2060, 0x4e00..0x4e08];
    let texts: Vec<String> = blocks.into_iter().flatten().filter_map(char::from_u32).map(String::from).collect();
    let oracle = Oracle::new(&texts);
    let classes = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
    let classes = classes.split(' ').map(|class| format!("[[:{class}:]]"));
    let others = r"\w \W \s \d \y (?i)[a-z] (?i)[À-ž] (?i)[α-ω] (?i)ß (?i)İ (?i)ı (?i)ſ (?i)k (?i)ς (?i)ǅ (?i)[ǅ] (?i)[[.ǅ.]] (?i)µ";
    for pattern in classes.chain(others.split(' ').map(String::from)) {
        assert_eq!(oracle.compare(&pattern), Ok(true));
    }
}
