//! Lists the entry points of a file, and prints the first as `tir`.
//!
//! ```sh
//! cargo run -p air-parse --example list -- examples/saxpy.ll
//! ```

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = match std::env::args_os().nth(1) {
        Some(path) => std::fs::read(path)?,
        None => include_bytes!("../tests/data/tour-14.bc").into(),
    };
    let options = air_parse::Options::default();
    let contents = air_parse::open(&file, &options.limits)?;
    for entry in &contents.entries {
        println!("// {} {}", entry.stage, entry.name.escape_debug());
    }
    if let Some(first) = contents.entries.first() {
        print!("{}", air_parse::parse(&file[first.range.clone()], &first.name, &options)?);
    }
    Ok(())
}
