//! Rasterisation rate maps, as shaders read them.

use crate::{Buffer, Device, Error};

impl Device {
    /// What to bind as `rasterization_rate_map_data`, for a screen of this size.
    ///
    /// Each layer has the rates along x and along y. They divide that side of the screen into equal zones, and each is
    /// the physical pixels that its zone has for a pixel of the screen.
    pub fn rate_map(&self, screen: [f32; 2], layers: &[[&[f32]; 2]]) -> Result<Buffer, Error> {
        let is_positive = |numbers: &[f32]| !numbers.is_empty() && numbers.iter().all(|it| it.is_normal() && *it > 0.0);
        if layers.is_empty() || !is_positive(&screen) || !layers.as_flattened().iter().all(|rates| is_positive(rates)) {
            return Err(Error::BadRequest { reason: "a rate map needs a size, a layer, and positive rates".into() });
        }
        let (mut header, mut knots) = (vec![layers.len() as u32, 0], Vec::new());
        for (rates, side) in layers.iter().flat_map(|layer| layer.iter().zip(screen)) {
            header.extend([8 + 16 * layers.len() + 4 * knots.len(), rates.len() + 1].map(|number| number as u32));
            let (zone, mut physical) = (side / rates.len() as f32, 0.0);
            knots.extend([0.0; 2]);
            for (index, rate) in rates.iter().enumerate() {
                physical += zone * rate;
                knots.extend([zone * (index + 1) as f32, physical]);
            }
        }
        let words = header.into_iter().chain(knots.into_iter().map(f32::to_bits));
        self.buffer(&words.flat_map(u32::to_le_bytes).collect::<Vec<_>>())
    }
}
