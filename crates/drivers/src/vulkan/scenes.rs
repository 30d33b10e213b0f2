//! Builds a job's acceleration structures, once, before its steps.

use std::collections::BTreeMap;

use ash::khr::acceleration_structure;
use ash::vk;
use pipeline::job::{Job, ResourceId};
use rays::{Geometry, Instance, Primitives, Scene};

use super::device::Scope;
use super::failed;
use super::physical::Physical;
use crate::Result;

/// No device asks more of the start of a scratch buffer.
const ALIGNMENT: u64 = 256;

/// The top-level structure of each resource that is one. `scope` owns them.
pub(super) fn build(
    physical: &Physical,
    scope: &Scope,
    job: &Job,
) -> Result<BTreeMap<ResourceId, vk::AccelerationStructureKHR>> {
    let resources = job.resources.iter().enumerate();
    let scenes = resources.filter_map(|(index, it)| Some((ResourceId(index), it.scene.as_ref()?)));
    let built = scenes.map(|(id, scene)| {
        let functions = acceleration_structure::Device::new(&physical.instance, scope.device);
        Ok((id, Builder { scope, functions }.scene(scene)?))
    });
    built.collect()
}

struct Builder<'a> {
    scope: &'a Scope<'a>,
    functions: acceleration_structure::Device,
}

/// With its number of primitives.
type Input = (vk::AccelerationStructureGeometryKHR<'static>, usize);

impl Builder<'_> {
    fn scene(&self, scene: &Scene) -> Result<vk::AccelerationStructureKHR> {
        let mut addresses = Vec::new();
        for structure in &scene.structures {
            let inputs = structure.geometries.iter().map(|it| self.geometry(it));
            let level = vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL;
            let built = self.structure(level, inputs.collect::<Result<_>>()?)?;
            let info = vk::AccelerationStructureDeviceAddressInfoKHR::default()
                .acceleration_structure(built);
            // SAFETY: the structure has just been built on this device.
            addresses.push(unsafe {
                self.functions
                    .get_acceleration_structure_device_address(&info)
            });
        }
        let words = scene
            .instances
            .iter()
            .flat_map(|it| instance_words(it, addresses[it.structure]));
        let instances =
            vk::AccelerationStructureGeometryInstancesDataKHR::default().data(self.upload(words)?);
        let geometry = vk::AccelerationStructureGeometryKHR::default()
            .geometry_type(vk::GeometryTypeKHR::INSTANCES)
            .geometry(vk::AccelerationStructureGeometryDataKHR { instances });
        let level = vk::AccelerationStructureTypeKHR::TOP_LEVEL;
        self.structure(level, vec![(geometry, scene.instances.len())])
    }

    fn geometry(&self, geometry: &Geometry) -> Result<Input> {
        let upload = |points: &[rays::Point]| {
            self.upload(points.as_flattened().iter().map(|it| it.to_bits()))
        };
        let (ty, data) = match &geometry.primitives {
            Primitives::Triangles(all) => {
                let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
                    .vertex_format(vk::Format::R32G32B32_SFLOAT)
                    .vertex_data(upload(all.as_flattened())?)
                    .vertex_stride(size_of::<rays::Point>() as u64)
                    .max_vertex((3 * all.len() as u32).saturating_sub(1))
                    .index_type(vk::IndexType::NONE_KHR);
                (
                    vk::GeometryTypeKHR::TRIANGLES,
                    vk::AccelerationStructureGeometryDataKHR { triangles },
                )
            }
            Primitives::Boxes(all) => {
                let aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default()
                    .data(upload(all.as_flattened())?)
                    .stride(size_of::<[rays::Point; 2]>() as u64);
                (
                    vk::GeometryTypeKHR::AABBS,
                    vk::AccelerationStructureGeometryDataKHR { aabbs },
                )
            }
        };
        // The reference device gives each candidate once, so a driver must too.
        let mut flags = vk::GeometryFlagsKHR::NO_DUPLICATE_ANY_HIT_INVOCATION;
        if geometry.is_opaque {
            flags |= vk::GeometryFlagsKHR::OPAQUE;
        }
        let info = vk::AccelerationStructureGeometryKHR::default();
        Ok((
            info.geometry_type(ty).geometry(data).flags(flags),
            geometry.primitives.count(),
        ))
    }

    fn structure(
        &self,
        level: vk::AccelerationStructureTypeKHR,
        inputs: Vec<Input>,
    ) -> Result<vk::AccelerationStructureKHR> {
        let (geometries, counts): (Vec<_>, Vec<_>) = inputs
            .into_iter()
            .map(|(it, count)| (it, count as u32))
            .unzip();
        let info = vk::AccelerationStructureBuildGeometryInfoKHR::default()
            .ty(level)
            .geometries(&geometries);
        let (mut sizes, on_device) = (
            Default::default(),
            vk::AccelerationStructureBuildTypeKHR::DEVICE,
        );
        // SAFETY: there is one count for each geometry.
        unsafe {
            (self.functions)
                .get_acceleration_structure_build_sizes(on_device, &info, &counts, &mut sizes)
        };
        let (size, any) = (
            sizes.acceleration_structure_size,
            vk::MemoryPropertyFlags::empty(),
        );
        let (buffer, ..) = self.buffer(
            size,
            vk::BufferUsageFlags::ACCELERATION_STRUCTURE_STORAGE_KHR,
            any,
        )?;
        let (.., scratch) = self.buffer(
            sizes.build_scratch_size,
            vk::BufferUsageFlags::STORAGE_BUFFER,
            any,
        )?;
        let create = vk::AccelerationStructureCreateInfoKHR::default()
            .buffer(buffer)
            .size(size)
            .ty(level);
        // SAFETY: the buffer has that size and that usage.
        let made = unsafe { self.functions.create_acceleration_structure(&create, None) };
        let (structure, functions) = (
            made.map_err(failed("vkCreateAccelerationStructureKHR"))?,
            self.functions.clone(),
        );
        // SAFETY: `submit` waits for its commands, so the device is not using the structure.
        (self.scope)
            .defer(move |_| unsafe { functions.destroy_acceleration_structure(structure, None) });
        let device_address = scratch.next_multiple_of(ALIGNMENT);
        let info = info
            .dst_acceleration_structure(structure)
            .scratch_data(vk::DeviceOrHostAddressKHR { device_address });
        let range = |count: &u32| {
            vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(*count)
        };
        let ranges = Vec::from_iter(counts.iter().map(range));
        self.scope.submit(|commands| {
            // SAFETY: the buffer is being recorded, and the scope owns all that `info` names.
            unsafe {
                (self.functions).cmd_build_acceleration_structures(commands, &[info], &[&ranges])
            };
            Ok(())
        })?;
        Ok(structure)
    }

    /// A buffer with room to align `size` bytes in it, its memory, and its address.
    fn buffer(
        &self,
        size: u64,
        usage: vk::BufferUsageFlags,
        properties: vk::MemoryPropertyFlags,
    ) -> Result<(vk::Buffer, vk::DeviceMemory, u64)> {
        let usage = usage | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let (buffer, memory) = self.scope.buffer(size + ALIGNMENT, usage, &[properties])?;
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer);
        // SAFETY: the buffer has that usage, and the job has enabled the feature.
        Ok((buffer, memory, unsafe {
            self.scope.device.get_buffer_device_address(&info)
        }))
    }

    fn upload(&self, words: impl Iterator<Item = u32>) -> Result<vk::DeviceOrHostAddressConstKHR> {
        let bytes = Vec::from_iter(words.flat_map(u32::to_le_bytes));
        let usage = vk::BufferUsageFlags::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
        let visible =
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let (_, memory, address) = self.buffer(bytes.len() as u64, usage, visible)?;
        let device_address = address.next_multiple_of(ALIGNMENT);
        // SAFETY: the memory is visible to the host, and has room for the bytes at their aligned place.
        unsafe {
            let mapped =
                (self.scope.device).map_memory(memory, 0, vk::WHOLE_SIZE, Default::default());
            let start = mapped.map_err(failed("vkMapMemory"))?.cast::<u8>();
            (start.add((device_address - address) as usize)).copy_from(bytes.as_ptr(), bytes.len());
        }
        Ok(vk::DeviceOrHostAddressConstKHR { device_address })
    }
}

/// A `VkAccelerationStructureInstanceKHR`.
fn instance_words(it: &Instance, address: u64) -> impl Iterator<Item = u32> {
    let rest = [
        it.id | u32::from(it.mask) << 24,
        it.hit_group_offset | u32::from(it.flags.0) << 24,
        address as u32,
        (address >> 32) as u32,
    ];
    it.transform.0.map(f32::to_bits).into_iter().chain(rest)
}
