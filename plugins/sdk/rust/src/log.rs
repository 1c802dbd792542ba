//! The run's log.

/// Writes a line to the run's log, with the arguments of [`format!`].
///
/// Use it in place of `println!`, which prints nothing on `wasm32-unknown-unknown`.
#[macro_export]
macro_rules! log {
    ($($argument:tt)*) => {
        $crate::write_line(::std::format_args!($($argument)*))
    };
}

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
#[doc(hidden)]
pub fn write_line(line: std::fmt::Arguments<'_>) {
    eprintln!("{line}");
}

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
#[doc(hidden)]
pub fn write_line(line: std::fmt::Arguments<'_>) {
    /// The most that WASI lets one blocking write carry.
    const MAX_WRITE_BYTES: usize = 4096;

    let stream = bindings::wasi::cli::stderr::get_stderr();
    for part in format!("{line}\n").as_bytes().chunks(MAX_WRITE_BYTES) {
        // A full log is no reason to fail a run.
        if stream.blocking_write_and_flush(part).is_err() {
            return;
        }
    }
}

/// The part of WASI that writing to standard error needs, since this target's standard library has none of it.
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
mod bindings {
    wit_bindgen::generate!({
        inline: "
            package millrace:log;

            package wasi:io@0.2.0 {
                interface error { resource error; }
                interface streams {
                    use error.{error};
                    variant stream-error { last-operation-failed(error), closed }
                    resource output-stream {
                        blocking-write-and-flush: func(contents: list<u8>) -> result<_, stream-error>;
                    }
                }
            }

            package wasi:cli@0.2.0 {
                interface stderr {
                    use wasi:io/streams@0.2.0.{output-stream};
                    get-stderr: func() -> output-stream;
                }
            }

            world log { import wasi:cli/stderr@0.2.0; }
        ",
        generate_all,
    });
}
