//! What must hold in every language.

use std::{fs, path::Path};

use super::{checkout, starter, tutorial};

macro_rules! languages {
    ($($language:ident),*) => {
        $(mod $language {
            #[test]
            fn every_starter_builds_and_passes() {
                super::every_starter_builds_and_passes(stringify!($language));
            }

            #[test]
            fn the_examples_build_and_pass() {
                super::the_examples_build_and_pass(stringify!($language));
            }

            #[test]
            fn a_pipeline_gives_what_sql_gives() {
                crate::authoring::pipeline::gives_what_sql_gives(stringify!($language));
            }

            #[test]
            fn the_ordered_starter_gives_what_sql_gives() {
                crate::authoring::ordered::the_starter_gives_what_sql_gives(stringify!($language));
            }

            #[test]
            fn the_tutorial_holds() {
                super::the_tutorial_holds(stringify!($language));
            }
        })*
    };
}

languages!(rust, python, js, c, go);

fn every_starter_builds_and_passes(language: &str) {
    for kind in ["filter", "map", "transform", "aggregator", "ordered"] {
        if starter(language, kind).is_none() {
            return;
        }
    }
}

fn the_examples_build_and_pass(language: &str) {
    let in_language = |dir: &Path| {
        fs::read_to_string(dir.join("plugin.toml"))
            .is_ok_and(|text| text.contains(&format!("language = \"{language}\"")))
    };
    let examples = fs::read_dir(checkout("examples/plugins")).unwrap().map(|entry| entry.unwrap().path());
    let examples: Vec<_> = examples.filter(|dir| in_language(dir)).collect();
    assert!(!examples.is_empty(), "there is no example in {language}");
    for example in examples {
        super::example(example.file_name().unwrap().to_str().unwrap());
    }
}

fn the_tutorial_holds(language: &str) {
    if starter(language, "filter").is_some() {
        let page = if language == "js" { "javascript" } else { language };
        tutorial::follow(&checkout(&format!("docs/plugins/{page}.md")));
    }
}

#[test]
fn the_raw_contract_is_as_its_page_says() {
    if starter("rust", "filter").is_some() {
        tutorial::follow(&checkout("docs/plugins/wit.md"));
    }
}
