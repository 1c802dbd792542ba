//! The C and Go SDKs, through probes that use all of them, in the real sandbox.

mod aggregators;
mod rows;

use std::{
    collections::BTreeMap,
    fs,
    path::Path,
    sync::{Arc, Mutex, OnceLock},
};

use millrace_codec::text;
use millrace_model::{Batch, Column, Field};
use millrace_sandbox::{Compiler, Opening, Plugin, PluginError, Sandbox, SandboxOptions, Step};
use serde_json::Value;

use super::{build, checkout, plugin_folder};

#[test]
fn c_compiles_subfolders_with_the_plugins_flags() {
    let project = plugin_folder();
    project.millrace(&["plugin", "new", "my-c", "--lang", "c"]).success();
    project.write("my-c/compile_flags.txt", "\u{feff}-DFROM_FLAGS=a b\r\n\r\n");
    project.write("my-c/vendor/a library.c", "#ifdef FROM_FLAGS\n#warning it was compiled\n#endif\n");
    project.write("my-c/tests/native.c", "#error it was compiled\n");
    let Some(built) = build(&project, "my-c") else { return };
    built.says("a library.c:2");

    project.write("my-c/plugin.c", "");
    project.millrace(&["plugin", "build", "my-c"]).failure(1).says("mr_open");
}

#[test]
fn a_c_compiler_that_cannot_link_for_wasi_is_named_with_its_remedy() {
    let project = plugin_folder();
    project.millrace(&["plugin", "new", "my-c", "--lang", "c"]).success();
    project.env("MILLRACE_CC", "false");
    let outcome = project.millrace(&["plugin", "build", "my-c"]).failure(1);
    outcome.says("C library for WebAssembly is not installed").says("help: install it with");
}

/// The probe of a kind in each language whose toolchain is installed.
fn probes(kind: &str) -> impl Iterator<Item = (&'static str, Plugin)> {
    let sources = [("c", "probe.c".to_owned(), "plugin.c"), ("go", format!("{kind}/main.go"), "main.go")];
    sources.into_iter().filter_map(|(language, source, file)| {
        println!("in {language}:");
        Some((language, probe(language, &format!("plugins/sdk/{language}/tests/{source}"), file)?))
    })
}

fn probe(language: &str, source: &str, file: &str) -> Option<Plugin> {
    type Slot = Arc<OnceLock<Option<Plugin>>>;
    static BUILT: Mutex<BTreeMap<String, Slot>> = Mutex::new(BTreeMap::new());
    let slot = BUILT.lock().unwrap().entry(source.to_owned()).or_default().clone();
    let make = || {
        let project = plugin_folder();
        project.millrace(&["plugin", "new", "probe", "--lang", language]).success();
        project.write(format!("probe/{file}"), fs::read(checkout(source)).unwrap());
        build(&project, "probe")?.never_says("warning");
        Some(compile(&fs::read(project.path("probe/probe.wasm")).unwrap()))
    };
    slot.get_or_init(make).clone()
}

fn compile(wasm: &[u8]) -> Plugin {
    let options = SandboxOptions {
        cache_dir: Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")),
        compiler: Compiler::Program(env!("CARGO_BIN_EXE_millrace").into()),
        ..SandboxOptions::default()
    };
    Sandbox::new(options).compile(wasm).unwrap()
}

/// A column from PostgreSQL's text for its values, with `~` for a null.
fn column(name: &str, ty: &str, values: &[impl AsRef<str>]) -> (Field, Column) {
    let field = Field::new(name, ty.parse().unwrap());
    let values = values.iter().map(|value| Some(value.as_ref()).filter(|value| *value != "~"));
    let column = Column::plain(text::parse(&field.ty, values).unwrap());
    (field, column)
}

fn batch(columns: impl IntoIterator<Item = (Field, Column)>) -> Batch {
    let columns: Vec<_> = columns.into_iter().collect();
    let rows = columns[0].1.rows();
    Batch::from_pairs(columns, rows)
}

fn opening(settings: Value, input: &Batch) -> Opening {
    Opening {
        settings: serde_json::from_value(settings).unwrap(),
        input: input.fields().to_vec(),
        ..Opening::default()
    }
}

fn drain(step: &mut Step) -> Result<Vec<Batch>, PluginError> {
    std::iter::from_fn(|| step.next().transpose()).collect()
}

/// All that a step yields for a batch and then a flush.
fn pass(step: &mut Step, input: &Batch) -> Result<Vec<Batch>, PluginError> {
    step.push(input)?;
    let mut output = drain(step)?;
    step.flush()?;
    output.extend(drain(step)?);
    Ok(output)
}

fn run(plugin: &Plugin, settings: Value, input: &Batch) -> Result<Vec<Batch>, PluginError> {
    pass(&mut plugin.open(opening(settings, input))?, input)
}

/// Each row as its cells' text, joined with `|`.
fn lines(batches: &[Batch]) -> Vec<String> {
    let line = |batch: &Batch, row| {
        let cells = batch.pairs().map(|(field, column)| text::cell(&field.ty, column, row).unwrap_or("~".into()));
        cells.collect::<Vec<_>>().join("|")
    };
    batches.iter().flat_map(|batch| (0..batch.rows()).map(move |row| line(batch, row))).collect()
}

/// Expects `work` to leave the guest's memory where the first third of the rounds put it.
#[track_caller]
fn assert_flat_memory(step: &mut Step, work: impl Fn(&mut Step)) {
    let mut peak_after = |rounds| {
        (0..rounds).for_each(|_| work(step));
        step.usage()
    };
    let (settled, last) = (peak_after(1000), peak_after(2000));
    // Go takes memory in steps that depend on when it collects; a leak of 2 kB a round is more.
    assert!(last.peak_memory <= settled.peak_memory + (3 << 20) && last.peak_memory < 32 << 20, "{settled:?} {last:?}");
    assert_eq!(last.instances, 1, "a fresh instance would hide a leak");
}
