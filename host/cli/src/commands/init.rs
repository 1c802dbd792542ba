//! `millrace init`.

use std::{fs::File, io::Write, path::PathBuf};

use crate::{
    Failure, output,
    project::{FILE_NAME, PRESETS},
};

#[derive(clap::Args)]
pub struct Init {
    /// The folder to write in. Default: this one.
    folder: Option<PathBuf>,
    /// Starts from a built-in project.
    #[arg(long, value_parser = PRESETS.map(|preset| preset.name))]
    preset: Option<String>,
}

impl Init {
    pub fn run(self) -> Result<(), Failure> {
        let (files, next): (&[(&str, &str)], _) = match self.preset {
            Some(_) => (&[(FILE_NAME, millrace_drill4j::STARTER)], "millrace check\n  millrace run"),
            None => (
                &[
                    (FILE_NAME, include_str!("../../templates/millrace.toml")),
                    ("sample.sql", include_str!("../../templates/sample.sql")),
                ],
                "millrace sql < sample.sql\n  millrace run\n  millrace sql 'select * from metrics.hourly order by hour desc limit 5'",
            ),
        };
        let folder = self.folder.unwrap_or_default();
        if let Some(taken) = files.iter().map(|(name, _)| folder.join(name)).find(|path| path.exists()) {
            return Err(Failure::usage(format!("{} already exists, and is left as it is", taken.display())));
        }
        for (name, text) in files {
            let path = folder.join(name);
            let written =
                std::fs::create_dir_all(&folder).and_then(|()| File::create_new(&path)?.write_all(text.as_bytes()));
            written.map_err(|error| Failure::failed(format!("cannot write {}: {error}", path.display())))?;
            output::print(format_args!("Wrote {}", path.display()))?;
        }
        output::print(format_args!("\nNext:\n  {next}"))
    }
}
