//! Results go to standard output, and all else to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::{env, panic};

use air2spv::printable;
use anyhow::{Context, Result};

use crate::interrupt;

/// An end that is not an ordinary error.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Stop {
    /// The flags contradict each other or the input.
    #[error("{0}")]
    Usage(String),
    /// The reader of standard output has gone, as `head` does.
    #[error("the pipe is closed")]
    ClosedPipe,
    /// A failure that the user has been told of.
    #[error("it failed")]
    Reported,
}

/// Writes a result.
pub(crate) fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut output = io::stdout().lock();
    match output.write_all(bytes.as_ref()).and_then(|()| output.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Stop::ClosedPipe.into()),
        result => result.context("cannot write to standard output"),
    }
}

/// Writes a line for the user. Nobody can be told if that fails.
pub(crate) fn say(line: impl Display) {
    let text = line.to_string();
    let harmless: String = text.chars().map(|c| if c.is_control() && c != '\n' { '\u{fffd}' } else { c }).collect();
    let _ = io::stderr().write_all((harmless + "\n").as_bytes());
}

pub(crate) fn warn(message: impl Display) {
    say(format_args!("warning: {message}"));
}

pub(crate) fn note(message: impl Display) {
    say(format_args!("note: {message}"));
}

/// Reports how a command ended.
pub(crate) fn conclude(result: Result<()>) -> ExitCode {
    if interrupt::requested() {
        return interrupt::STATUS.into();
    }
    let Err(error) = result else { return ExitCode::SUCCESS };
    let status = match error.downcast_ref() {
        Some(Stop::ClosedPipe) => return ExitCode::SUCCESS,
        Some(Stop::Reported) => return ExitCode::FAILURE,
        Some(Stop::Usage(_)) => 2,
        None => 1,
    };
    let describe = |cause: &(dyn std::error::Error + 'static)| {
        cause.downcast_ref().map_or_else(|| cause.to_string(), air2spv::Error::diagnostic)
    };
    say(format_args!("error: {}", error.chain().map(describe).collect::<Vec<_>>().join(": ")));
    status.into()
}

/// The compiler turns a panic into an error that names the function, so only its place is left to tell.
pub(crate) fn report_panics_briefly() {
    if env::var_os("RUST_BACKTRACE").is_none() {
        panic::set_hook(Box::new(|info| {
            let place = info.location().map(ToString::to_string).unwrap_or_default();
            note(format_args!("internal error at {place}: {}", printable(info.payload_as_str().unwrap_or_default())));
        }));
    }
}

/// Rows in columns that line up.
pub(crate) fn table(rows: &[Vec<String>]) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column| {
        rows.iter().filter_map(|row: &Vec<String>| row.get(column)).map(|cell: &String| cell.chars().count()).max()
    };
    let widths: Vec<_> = (0..columns).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: String = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}

/// One line of JSON.
pub(crate) fn json(value: &impl serde::Serialize) -> Result<String> {
    Ok(harmless_json(serde_json::to_string(value)?))
}

/// Escapes the control characters that JSON lets through.
pub(crate) fn harmless_json(text: String) -> String {
    let escape = |c: char| format!("\\u{:04x}", u32::from(c));
    if text.bytes().all(|byte| byte < 0x7f) {
        text
    } else {
        ('\u{7f}'..='\u{9f}').fold(text, |text, c| text.replace(c, &escape(c)))
    }
}
