//! PNG files, as rows of RGBA bytes from the top.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::whole;

/// No device has wider or higher textures.
const LONGEST_SIDE: u32 = 32768;

pub(crate) struct Picture {
    pub(crate) size: [u32; 2],
    pub(crate) rgba: Vec<u8>,
}

impl Picture {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Self::decode(path).with_context(|| format!("cannot read {} as a PNG picture", path.display()))
    }

    fn decode(path: &Path) -> Result<Self> {
        let mut decoder = png::Decoder::new(BufReader::new(File::open(path)?));
        decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
        let mut reader = decoder.read_info()?;
        let size: [u32; 2] = reader.info().size().into();
        ensure!(size.iter().all(|&side| side <= LONGEST_SIDE), "it is {} by {} pixels", size[0], size[1]);
        let mut pixels = vec![0; reader.output_buffer_size().context("it is too large")?];
        let rgba = match reader.next_frame(&mut pixels)?.color_type {
            png::ColorType::GrayscaleAlpha => pixels.chunks(2).flat_map(|it| [it[0], it[0], it[0], it[1]]).collect(),
            _ => pixels,
        };
        Ok(Self { size, rgba })
    }

    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.size[0], self.size[1]);
        encoder.set_color(png::ColorType::Rgba);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.rgba)?;
        writer.finish()?;
        whole::write(path, &bytes)
    }
}
