//! Runs over real libraries that Apple's compiler built.

mod download;
pub(crate) mod pins;

use anyhow::Result;

/// Downloads libraries and prints their paths.
pub(crate) fn fetch(names: &[String]) -> Result<()> {
    for pin in pins::named(names)? {
        println!("{}", pin.path()?.display());
    }
    Ok(())
}
