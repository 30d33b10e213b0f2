//! Instructions on images and texel buffers.

mod codec;
mod cube;
mod decoded;
mod detail;
mod filter;
mod fit;
mod grid;
mod query;
mod sample;
mod target;
mod unit;

use pipeline::finding::FindingKind;
use pipeline::resource::ImageShape;

use self::codec::Codec;
pub(super) use self::decoded::Decoded;
use self::fit::Misfit;
use self::grid::Grid;
pub(crate) use self::target::Texels;
use super::access::{Target, memory_at};
use super::addresses::Addresses;
use super::batch::Run;
use super::fault::OrHalt;
use super::lanes::{Chunk, Lanes};
use super::race::{Kind, Touch};
use super::tracked::Tracked;
use crate::ir::{Channels, Locate, ObjectId, Outside, Texel, Texture};

const TEXEL_RULE: &str =
    "a texel that is read or written without a sampler must be inside its image";

impl Run<'_, '_> {
    /// How a target reads its memory, if it is an image at all.
    fn texture(&self, target: Target) -> OrHalt<Option<Texture>> {
        let texture = self.launch.objects[target.id.index()]
            .texture
            .filter(|_| target.handle == target.id.handle());
        if let (None, Some(lane)) = (texture, target.lanes.first()) {
            self.report_unbound(lane, target.id, "an image")?;
        }
        Ok(texture)
    }

    pub(super) fn report_unbound(&self, lane: usize, id: ObjectId, what: &str) -> OrHalt {
        let rule =
            "a descriptor that is used must be bound, and be of the kind that the shader declares";
        self.report(FindingKind::OutOfBounds, lane, rule, || {
            (format!("{} is used as {what}", self.name(id)), None)
        })
    }

    fn report_misfit(&self, target: Target, Misfit { message, rule }: Misfit) -> OrHalt {
        let lane = target.lanes.first().unwrap_or(0);
        self.report(FindingKind::UndefinedOperation, lane, rule, || {
            (format!("{} {message}", self.name(target.id)), None)
        })
    }

    fn codec(&self, target: Target, texture: Texture, taken_for: Channels) -> OrHalt<Codec> {
        let codec = Codec::new(texture.format);
        if let Some(misfit) = fit::channels(&codec, taken_for) {
            self.report_misfit(target, misfit)?;
        }
        Ok(codec)
    }

    #[inline(always)]
    pub(super) fn locate(&mut self, locate: &Locate) -> OrHalt {
        let [x, y, z] = locate.texel;
        for register in [x, y, z, locate.layer, locate.level, locate.sample] {
            self.require(register, "the choice of a texel")?;
        }
        let mut rest = self.targets(locate.image)?;
        self.registers.mark_defined(locate.to, self.active);
        while let Some(target) = self.next_target(locate.image.register, &mut rest) {
            let Some(texture) = self.texture(target)? else {
                target
                    .lanes
                    .each(|lane| self.registers.set_word(locate.to, lane, Locate::OUTSIDE));
                continue;
            };
            let mut lanes = target.lanes;
            while let Some(level) = lanes
                .first()
                .map(|lane| self.registers.word(locate.level, lane))
            {
                let same = self
                    .registers
                    .lanes_where(locate.level, lanes, |other| other == level);
                self.locate_in(
                    locate,
                    Target {
                        lanes: same,
                        ..target
                    },
                    Grid::new(texture, level),
                )?;
                lanes &= !same;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn locate_in(&mut self, locate: &Locate, target: Target, grid: Grid) -> OrHalt {
        let inputs = [
            locate.texel[0],
            locate.texel[1],
            locate.texel[2],
            locate.layer,
            locate.sample,
        ];
        for chunk in target.lanes.chunks() {
            let [x, y, z, layer, sample] =
                inputs.map(|register| self.registers.chunk(register, chunk));
            let offsets = Chunk::from_fn(
                #[inline(always)]
                |lane| {
                    grid.offset([
                        x.0[lane],
                        y.0[lane],
                        z.0[lane],
                        layer.0[lane],
                        sample.0[lane],
                    ])
                },
            );
            self.registers
                .chunk_mut(locate.to, chunk)
                .blend(&offsets, &Chunk::expand(target.lanes.chunk(chunk)));
        }
        let outside = self
            .registers
            .lanes_where(locate.to, target.lanes, |offset| offset == Locate::OUTSIDE);
        for lane in outside
            .iter()
            .filter(|_| locate.outside != Outside::Allowed)
        {
            let [x, y, z, layer, sample] =
                inputs.map(|register| self.registers.word(register, lane));
            let texel = [x, y, z, layer, grid.level, sample].map(|n| n as i32);
            self.report_texel(lane, target.id, grid.shape, texel)?;
        }
        if let Some(tiles) = self.launch.objects[target.id.index()].mapped_tiles {
            (target.lanes & !outside).each(|lane| {
                if grid.tile(
                    locate
                        .texel
                        .map(|register| self.registers.word(register, lane)),
                ) >= tiles
                {
                    self.registers.set_word(locate.to, lane, Locate::UNMAPPED);
                }
            });
        }
        Ok(())
    }

    fn report_texel(
        &self,
        lane: usize,
        id: ObjectId,
        shape: ImageShape,
        [x, y, z, layer, level, sample]: [i32; 6],
    ) -> OrHalt {
        self.report_in((FindingKind::OutOfBounds, id), lane, TEXEL_RULE, || {
            let [width, height, depth] = shape.extent;
            let mut message = format!(
                "texel ({x}, {y}, {z}) is outside {}, which is {width} by {height} by {depth}",
                self.name(id)
            );
            for (name, index, count) in [
                ("layer", layer, shape.layers),
                ("level", level, shape.mip_levels),
                ("sample", sample, shape.samples),
            ] {
                if index != 0 {
                    message += &format!("; it is in {name} {index} of {count}");
                }
            }
            (message, None)
        })
    }

    /// Sets the address of each lane whose texel exists, and returns those lanes.
    #[inline(always)]
    fn address_texels(&mut self, texel: &Texel, target: Target, size: u32) -> Lanes {
        let placement = self.placement(target.id);
        let inside = self
            .registers
            .lanes_where(texel.offset, target.lanes, |offset| {
                offset.saturating_add(size) <= placement.size
            });
        for chunk in inside.chunks() {
            let offsets = self.registers.chunk(texel.offset, chunk);
            self.worker.addresses[chunk] =
                Chunk::from_fn(|lane| offsets.0[lane].wrapping_add(placement.start));
        }
        inside
    }

    #[inline(always)]
    pub(super) fn read_texel(&mut self, texel: &Texel) -> OrHalt {
        let mut rest = self.active;
        while let Some(target) = self.next_target(texel.image, &mut rest) {
            let Some(texture) = self.texture(target)? else {
                target.lanes.each(|lane| {
                    texel
                        .channels
                        .iter()
                        .for_each(|&to| self.registers.put_word(to, lane, Tracked::default()))
                });
                continue;
            };
            let codec = self.codec(target, texture, texel.taken_for)?;
            let inside = self.address_texels(texel, target, codec.size);
            let (placement, unwritten) = (self.placement(target.id), self.unwritten(target.id));
            let memory = memory_at(self.worker.machine, self.group, placement.home);
            let quick = if self.worker.machine.takes_shortcuts
                && codec.reads_quickly(memory, placement.start)
            {
                inside
            } else {
                Lanes::NONE
            };
            for chunk in quick.chunks() {
                let lanes = quick.chunk(chunk);
                let channels = codec.read_chunk(memory, &self.worker.addresses[chunk], lanes);
                let mask = Chunk::expand(lanes);
                for (to, channel) in texel.channels.into_iter().zip(&channels) {
                    self.registers.chunk_mut(to, chunk).blend(channel, &mask);
                    self.registers.mark_defined(to, quick);
                }
            }
            (target.lanes & !quick).each(|lane| {
                let channels = match inside.has(lane) {
                    true => codec.read(memory, self.worker.lane_addresses()[lane]),
                    false => codec
                        .decode([0; 4])
                        .map(|bits| Tracked::defined(bits.into())),
                };
                for (to, channel) in texel.channels.into_iter().zip(channels) {
                    self.registers
                        .put_word(to, lane, channel.or_from(unwritten));
                }
            });
            let touch = Touch::new(Kind::READ, texel.coherence, codec.size, inside);
            self.touch_texels(target.id, touch)?;
        }
        Ok(())
    }

    /// Writes defined texels whose conversion makes vector code. Returns the lanes that it wrote.
    #[inline(always)]
    fn write_quickly(&mut self, texel: &Texel, codec: &Codec, id: ObjectId, lanes: Lanes) -> Lanes {
        let (machine, placement) = (self.worker.machine, self.placement(id));
        let is_plain = machine.takes_shortcuts
            && texel.end.is_none()
            && !machine.focus.suspects[id.index()].any()
            && !self.is_undefined(texel.channels);
        if !(is_plain && lanes.any() && codec.is_aligned(placement.start)) {
            return Lanes::NONE;
        }
        for channel in texel.channels {
            self.registers.fill_chunks(channel);
        }
        let (memory, each) = (
            memory_at(machine, self.group, placement.home),
            &self.worker.addresses,
        );
        let channels = texel.channels.map(|it| self.registers.filled(it));
        let places = (Addresses { each, lanes }, &mut self.worker.indices);
        (codec.write_lanes(memory, places, channels)).map_or(Lanes::NONE, |()| lanes)
    }

    #[inline(always)]
    pub(super) fn write_texel(&mut self, texel: &Texel) -> OrHalt {
        let mut rest = self.active;
        while let Some(target) = self.next_target(texel.image, &mut rest) {
            let Some(texture) = self.texture(target)? else {
                continue;
            };
            let codec = self.codec(target, texture, texel.taken_for)?;
            let inside = self.address_texels(texel, target, codec.size);
            let (mut unchanged, written) = (
                Lanes::NONE,
                self.write_quickly(texel, &codec, target.id, inside),
            );
            (inside & !written).each(|lane| {
                let memory = memory_at(
                    self.worker.machine,
                    self.group,
                    self.placement(target.id).home,
                );
                let channels = texel
                    .channels
                    .map(|from| self.registers.get_word(from, lane));
                if !codec.write(
                    memory,
                    self.worker.lane_addresses()[lane],
                    channels,
                    texel.end,
                ) {
                    unchanged |= Lanes::only(lane);
                }
            });
            let touch = Touch::new(Kind::WRITE, texel.coherence, codec.size, inside);
            self.touch_texels(target.id, Touch { unchanged, ..touch })?;
        }
        Ok(())
    }
}
