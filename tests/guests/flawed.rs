//! An aggregator that sorts the letters in its input, and has the flaw that its settings name.

use millrace_plugin::{Aggregator, Batch, Input, Merge, Output, Result, Rows, Setup, log, types::Text};

#[derive(serde::Deserialize)]
struct Settings {
    flaw: String,
}

struct Letters {
    flaw: String,
    letter: Input<Text>,
    letters: Output<Text>,
    held: String,
    seen: String,
}

impl Aggregator for Letters {
    fn open(setup: &mut Setup) -> Result<Self> {
        let Settings { flaw } = setup.settings()?;
        if let Ok(notes) = setup.lookup("notes") {
            notes.get::<Text>("note")?.iter().flatten().for_each(|note| log!("{note}"));
        }
        setup.state_format("letters", &[]);
        let (letter, letters) = (setup.read("letter")?, setup.merged("letters", Merge::Plugin));
        Ok(Self { flaw, letter, letters, held: String::new(), seen: String::new() })
    }

    fn push(&mut self, batch: &Batch) -> Result<()> {
        let column = batch.get(self.letter);
        match self.flaw.as_str() {
            "panics" => explode(batch.rows()),
            "keeps one batch" => self.held.clear(),
            _ => {}
        }
        for row in 0..batch.rows() {
            let letter = match self.flaw.as_str() {
                "ignores keys" => column.entry(row.min(column.column().entries() - 1)),
                _ => column.get(row),
            };
            let letter = letter.unwrap_or_default();
            if self.flaw != "remembers" || !self.seen.contains(letter) {
                self.held.push_str(letter);
                self.seen.push_str(letter);
            }
        }
        Ok(())
    }

    fn flush(&mut self, out: &mut Rows) -> Result<()> {
        out.push(self.letters, sorted(&self.held).as_str());
        if self.flaw != "never forgets" {
            self.held.clear();
        }
        Ok(())
    }

    fn merge(&mut self, stored: &Rows, fresh: &Rows, out: &mut Rows) -> Result<()> {
        if self.flaw == "shares its buffer" {
            self.held.clear();
        }
        for (stored, fresh) in stored.get(self.letters).iter().zip(fresh.get(self.letters).iter()) {
            let both = [stored, fresh].into_iter().flatten().collect::<String>();
            out.push(self.letters, if self.flaw == "appends" { both } else { sorted(&both) }.as_str());
        }
        Ok(())
    }
}

fn sorted(letters: &str) -> String {
    let mut letters: Vec<char> = letters.chars().collect();
    letters.sort_unstable();
    letters.into_iter().collect()
}

#[inline(never)]
fn explode(rows: usize) {
    assert!(rows == 0, "cannot face {rows} rows");
}

millrace_plugin::export!(aggregator: Letters);
