//! A kernel's arguments. The type of each parameter decides what becomes of the resource given for it.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::ffi::c_void;
use std::ops::Range;
use std::ptr;

use cl3::{command_queue, device, error_codes, event, kernel, memory};
use pipeline::device::DeviceError;
use pipeline::job::{Descriptor, ResourceId};
use spirv::{ImageType, Instruction, Op, StorageClass};

use super::image::{self, Image};
use super::{OpenCl, Owned, failed};
use crate::memory::Arena;
use crate::reflect::Entry;
use crate::{Result, within};

/// The objects that one dispatch's arguments name.
pub(super) struct Arguments<'a> {
    opencl: &'a OpenCl,
    arena: &'a Arena<'a>,
    buffers: HashMap<Range<usize>, Owned>,
    images: HashMap<ResourceId, Image>,
    samplers: Vec<Owned>,
    /// The whole arena, of which each buffer is a part.
    whole: Owned,
}

enum Value {
    Object(*mut c_void),
    Bytes(Vec<u8>),
    LocalMemory(usize),
}

impl<'a> Arguments<'a> {
    /// `bytes` are the arena's.
    pub(super) fn set(
        opencl: &'a OpenCl,
        arena: &'a Arena<'a>,
        bytes: &[u8],
        entry: &Entry,
        kernel: &Owned,
    ) -> Result<Self> {
        let most = opencl.number(device::CL_DEVICE_MAX_MEM_ALLOC_SIZE);
        within("CL_DEVICE_MAX_MEM_ALLOC_SIZE", bytes.len() as u64, most)?;
        let flags = memory::CL_MEM_READ_WRITE | memory::CL_MEM_COPY_HOST_PTR;
        // SAFETY: the driver only reads the slice, during the call.
        let made = unsafe {
            memory::create_buffer(
                opencl.context.handle,
                flags,
                bytes.len(),
                bytes.as_ptr().cast_mut().cast(),
            )
        };
        let whole = Owned::new("clCreateBuffer", made, memory::release_mem_object)?;
        let mut arguments = Self {
            opencl,
            arena,
            buffers: HashMap::new(),
            images: HashMap::new(),
            samplers: Vec::new(),
            whole,
        };

        for (index, parameter) in (0..).zip(entry.parameters(entry.function)) {
            let invalid = |problem| {
                DeviceError::InvalidJob(format!(
                    "argument {index} of kernel {} {problem}",
                    entry.name.escape_debug()
                ))
            };
            let binding = entry
                .arguments
                .bindings
                .iter()
                .find(|binding| binding.kernel_argument == Some(index));
            let [descriptor] = &binding
                .ok_or_else(|| invalid("is not in the pipeline"))?
                .elements[..]
            else {
                return Err(invalid("cannot be an array of buffers"));
            };
            let value = arguments.value(
                entry.definition(parameter.result_type.unwrap_or_default())?,
                descriptor,
                bytes,
            )?;
            let (size, pointer) = match &value {
                Value::Object(handle) => (size_of_val(handle), ptr::from_ref(handle).cast()),
                Value::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
                Value::LocalMemory(size) => (*size, ptr::null()),
            };
            // SAFETY: the pointer is null or has `size` bytes, and an object outlives the dispatch.
            unsafe { kernel::set_kernel_arg(kernel.handle, index, size, pointer) }.map_err(
                |code| match code {
                    error_codes::CL_INVALID_ARG_SIZE => {
                        invalid("has another size than the pipeline gives it")
                    }
                    _ => failed("clSetKernelArg")(code),
                },
            )?;
        }
        Ok(arguments)
    }

    fn value(&mut self, ty: Instruction, descriptor: &Descriptor, bytes: &[u8]) -> Result<Value> {
        let class = (ty.opcode == Op::TypePointer || ty.opcode == Op::TypeUntypedPointerKHR)
            .then(|| StorageClass(ty.operands[0]));
        if let Some(declared) = ImageType::of(ty) {
            let (id, _) = self.arena.resource(descriptor, "an image")?;
            let image = match self.images.entry(id) {
                Occupied(made) => made.into_mut(),
                Vacant(place) => place.insert(Image::create(
                    self.opencl,
                    self.arena,
                    bytes,
                    descriptor,
                    declared,
                )?),
            };
            return Ok(Value::Object(image.object.handle));
        }
        Ok(match class {
            None if ty.opcode == Op::TypeSampler => {
                let sampler = image::sampler(self.opencl, descriptor)?;
                Value::Object(self.samplers.push_mut(sampler).handle)
            }
            // A struct that is passed by value arrives as a pointer to a private copy.
            None | Some(StorageClass::Function) => {
                let mut value = bytes[self.arena.bound(descriptor, 1)?].to_vec();
                if ty.opcode == Op::TypeVector {
                    value.resize(value.len().next_power_of_two(), 0);
                }
                Value::Bytes(value)
            }
            Some(StorageClass::Workgroup) => {
                Value::LocalMemory(self.arena.bound(descriptor, 1)?.len())
            }
            Some(StorageClass::UniformConstant) => {
                let size = self.arena.bound(descriptor, 1)?.len() as u64;
                let most = self
                    .opencl
                    .number(device::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
                within("CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE", size, most)?;
                Value::Object(self.buffer(descriptor)?)
            }
            Some(_) => Value::Object(self.buffer(descriptor)?),
        })
    }

    fn buffer(&mut self, descriptor: &Descriptor) -> Result<*mut c_void> {
        let alignment = self.opencl.alignment();
        let buffer = match self.buffers.entry(self.arena.bound(descriptor, alignment)?) {
            Occupied(made) => made.into_mut(),
            Vacant(place) => {
                let region = [place.key().start, place.key().len()];
                // SAFETY: a `cl_buffer_region` is an origin and a size, and this one lies in the whole.
                let made = unsafe {
                    memory::create_sub_buffer(
                        self.whole.handle,
                        0,
                        memory::CL_BUFFER_CREATE_TYPE_REGION,
                        region.as_ptr().cast(),
                    )
                };
                place.insert(Owned::new(
                    "clCreateSubBuffer",
                    made,
                    memory::release_mem_object,
                )?)
            }
        };
        Ok(buffer.handle)
    }

    /// Copies all that the kernel may have written into `bytes`, which are the arena's.
    pub(super) fn read_back(&self, bytes: &mut [u8]) -> Result<()> {
        let queue = self.opencl.queue.handle;
        // SAFETY: the read blocks, and the slice has the buffer's size.
        let read = unsafe {
            command_queue::enqueue_read_buffer(
                queue,
                self.whole.handle,
                1,
                0,
                bytes.len(),
                bytes.as_mut_ptr().cast(),
                0,
                ptr::null(),
            )
        };
        Owned::new("clEnqueueReadBuffer", read, event::release_event)?;
        self.images
            .iter()
            .try_for_each(|(id, image)| image.read(self.opencl, &mut bytes[self.arena.place(*id)]))
    }
}
