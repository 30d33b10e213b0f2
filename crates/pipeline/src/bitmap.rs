//! Reads and writes PNG files.

use std::io::{self, Cursor};

use png::{BitDepth, ColorType};

/// The most pixels that a file may have.
const MOST_PIXELS: u64 = 1 << 24;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bitmap {
    pub width: u32,
    pub height: u32,
    /// Red, green, blue and alpha, from 0 to 65,535.
    pub pixels: Vec<[u16; 4]>,
    /// The file has 16 bits for each channel, and not 8.
    pub is_deep: bool,
}

impl Bitmap {
    pub fn from_png(file: &[u8]) -> io::Result<Self> {
        let mut decoder = png::Decoder::new(Cursor::new(file));
        decoder.set_transformations(png::Transformations::ALPHA);
        let mut reader = decoder.read_info()?;
        let (width, height) = reader.info().size();
        let size = reader.output_buffer_size();
        let size = size.filter(|_| u64::from(width) * u64::from(height) <= MOST_PIXELS);
        let too_large = || io::Error::other(format!("it has more than {MOST_PIXELS} pixels"));
        let mut bytes = vec![0; size.ok_or_else(too_large)?];
        let frame = reader.next_frame(&mut bytes)?;
        let is_deep = frame.bit_depth == BitDepth::Sixteen;
        let step = 1 + usize::from(is_deep);
        let channels = match frame.color_type {
            ColorType::GrayscaleAlpha => [0, 0, 0, 1],
            _ => [0, 1, 2, 3],
        };
        let pixel = |bytes: &[u8]| {
            channels.map(|it| u16::from_be_bytes([bytes[it * step], bytes[it * step + step - 1]]))
        };
        let pixels = bytes[..frame.buffer_size()].chunks_exact(step * frame.color_type.samples());
        Ok(Self {
            width,
            height,
            pixels: pixels.map(pixel).collect(),
            is_deep,
        })
    }

    pub fn to_png(&self) -> io::Result<Vec<u8>> {
        let (mut file, channels) = (Vec::new(), self.pixels.as_flattened().iter());
        let mut encoder = png::Encoder::new(&mut file, self.width, self.height);
        encoder.set_color(ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        let bytes: Vec<u8> = if self.is_deep {
            encoder.set_depth(BitDepth::Sixteen);
            channels.flat_map(|it| it.to_be_bytes()).collect()
        } else {
            channels.map(|it| (it >> 8) as u8).collect()
        };
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&bytes)?;
        writer.finish()?;
        Ok(file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bitmap_of_either_depth_comes_back_as_it_was() {
        for (is_deep, level) in [(true, 0x1234), (false, 0x7f7f)] {
            let bitmap = Bitmap {
                width: 2,
                height: 1,
                pixels: vec![[0, level, 0xffff, 0xffff], [level, 0, 0, level]],
                is_deep,
            };
            assert_eq!(Bitmap::from_png(&bitmap.to_png().unwrap()).unwrap(), bitmap);
        }
    }
}
