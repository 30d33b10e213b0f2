//! One job on an OpenCL device. The arena is host memory, and is copied to and fro for each dispatch.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::ffi::CString;
use std::ptr;

use cl3::{command_queue, device, event, kernel, program};
use pipeline::device::DeviceError;
use pipeline::draw::{Clear, Draw};
use pipeline::job::{Dispatch, ModuleId, Specialization};
use spirv::{ExecutionModel, Instruction, Module, Op};

use super::arguments::Arguments;
use super::{OpenCl, Owned, failed, text};
use crate::Result;
use crate::memory::{Arena, Memory};
use crate::reflect::Entry;

/// A module, and the id and value of each specialisation constant.
type ProgramKey = (ModuleId, Vec<(u32, Vec<u8>)>);

pub(super) struct Session<'a> {
    opencl: &'a OpenCl,
    arena: &'a Arena<'a>,
    modules: &'a [Module],
    bytes: Vec<u8>,
    programs: HashMap<ProgramKey, Owned>,
}

impl<'a> Session<'a> {
    pub(super) fn new(opencl: &'a OpenCl, arena: &'a Arena<'a>, modules: &'a [Module]) -> Self {
        Self {
            opencl,
            arena,
            modules,
            bytes: vec![0; arena.size],
            programs: HashMap::new(),
        }
    }

    fn kernel(&mut self, entry: &Entry) -> Result<Owned> {
        let module = self.arena.job.original(entry.shader.module);
        let program = match self.programs.entry((module, constants(entry))) {
            Occupied(built) => built.into_mut(),
            Vacant(place) => {
                let program = build(self.opencl, entry.module, &place.key().1)?;
                place.insert(program)
            }
        };
        let name = CString::new(entry.name.as_str()).unwrap_or_default();
        Owned::new(
            "clCreateKernel",
            kernel::create_kernel(program.handle, &name),
            kernel::release_kernel,
        )
    }

    /// Refuses a dispatch that is past what the device offers this kernel.
    fn check_limits(&self, kernel: &Owned, dispatch: &Dispatch, local: [usize; 3]) -> Result<()> {
        let device = self.opencl.device;
        let query = |name| {
            kernel::get_kernel_work_group_info(kernel.handle, device, name)
                .map_err(failed("clGetKernelWorkGroupInfo"))
        };
        let unsupported = |message| Err(DeviceError::Unsupported(message));
        let (size, most) = (
            local.into_iter().fold(1, usize::saturating_mul),
            query(kernel::CL_KERNEL_WORK_GROUP_SIZE)?.to_size(),
        );
        if size > most {
            return unsupported(format!(
                "the device runs this kernel in groups of at most {most}, and the test needs {size}"
            ));
        }
        let sides = device::get_device_info(device, device::CL_DEVICE_MAX_WORK_ITEM_SIZES);
        let sides = sides.map_err(failed("clGetDeviceInfo"))?.to_vec_size();
        if local.iter().zip(&sides).any(|(side, most)| side > most) {
            return unsupported(format!(
                "the device's groups are at most {sides:?}, and the test needs {local:?}"
            ));
        }
        let (used, most) = (
            query(kernel::CL_KERNEL_LOCAL_MEM_SIZE)?.to_ulong(),
            self.opencl.number(device::CL_DEVICE_LOCAL_MEM_SIZE),
        );
        if used > most {
            return unsupported(format!(
                "the device has {most} bytes of local memory, and the test needs {used}"
            ));
        }
        let Some(wanted) = dispatch.subgroup_size else {
            return Ok(());
        };
        let name = kernel::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE;
        match kernel::get_kernel_sub_group_info(
            kernel.handle,
            device,
            name,
            size_of_val(&local),
            local.as_ptr().cast(),
        )
        .map(|size| size.to_size())
        {
            Ok(size) if size == wanted as usize => Ok(()),
            _ => unsupported(format!(
                "the device does not run this kernel in subgroups of {wanted}, and OpenCL cannot ask for a size"
            )),
        }
    }
}

impl Memory for Session<'_> {
    fn bytes(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    fn draw(&mut self, _: &Draw) -> Result<()> {
        Err(DeviceError::Unsupported("OpenCL does not draw".into()))
    }

    fn clear(&mut self, _: &Clear) -> Result<()> {
        Err(DeviceError::Unsupported(
            "an OpenCL driver takes no Clear step".into(),
        ))
    }

    fn dispatch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let entry = Entry::find(
            self.modules,
            &dispatch.shader,
            &dispatch.arguments,
            ExecutionModel::Kernel,
        )?;
        let local = entry
            .group_size(dispatch.group_size)?
            .unwrap_or([1; 3])
            .map(|size| size as usize);
        let range = dispatch.range;
        let global: [usize; 3] = std::array::from_fn(|axis| match range.size {
            Some(size) => size[axis] as usize,
            None => local[axis].saturating_mul(dispatch.groups[axis] as usize),
        });
        let dimensions = range.dimensions_of(global.map(|it| it as u64));
        let dimensions = dimensions.map_err(DeviceError::InvalidJob)?;
        let offset = range.offset.map(|it| it as usize);
        let kernel = self.kernel(&entry)?;
        let arguments = Arguments::set(self.opencl, self.arena, &self.bytes, &entry, &kernel)?;
        self.check_limits(&kernel, dispatch, local)?;
        if global.contains(&0) {
            return Ok(());
        }
        let queue = self.opencl.queue.handle;
        // SAFETY: every argument is set, and each array has at least `dimensions` sizes.
        let started = unsafe {
            command_queue::enqueue_nd_range_kernel(
                queue,
                kernel.handle,
                dimensions,
                offset.as_ptr(),
                global.as_ptr(),
                local.as_ptr(),
                0,
                ptr::null(),
            )
        };
        let is_uneven = (0..3).any(|axis| !global[axis].is_multiple_of(local[axis]));
        if is_uneven && started == Err(cl3::error_codes::CL_INVALID_WORK_GROUP_SIZE) {
            let why = "the device does not run this kernel in groups of different sizes";
            return Err(DeviceError::Unsupported(why.into()));
        }
        let started = Owned::new("clEnqueueNDRangeKernel", started, event::release_event)?;
        event::wait_for_events(&[started.handle]).map_err(failed("clWaitForEvents"))?;
        arguments.read_back(&mut self.bytes)
    }
}

/// The dispatch's values for the constants that the module has. In OpenCL a boolean has one byte.
fn constants(entry: &Entry) -> Vec<(u32, Vec<u8>)> {
    let value = |(constant, given): (Instruction, &Specialization)| match constant.opcode {
        Op::SpecConstantTrue | Op::SpecConstantFalse => (
            given.id,
            vec![given.bytes.iter().any(|byte| *byte != 0).into()],
        ),
        _ => (given.id, given.bytes.clone()),
    };
    entry.specialized().map(value).collect()
}

fn build(opencl: &OpenCl, module: &Module, constants: &[(u32, Vec<u8>)]) -> Result<Owned> {
    let made = program::create_program_with_il(opencl.context.handle, &module.to_bytes());
    let program = Owned::new("clCreateProgramWithIL", made, program::release_program)?;
    for (id, bytes) in constants {
        // SAFETY: the pointer and the size are those of one vector.
        let set = unsafe {
            program::set_program_specialization_constant(
                program.handle,
                *id,
                bytes.len(),
                bytes.as_ptr().cast(),
            )
        };
        set.map_err(failed("clSetProgramSpecializationConstant"))?;
    }
    program::build_program(program.handle, &[opencl.device], c"", None, ptr::null_mut()).map_err(
        |code| {
            let log = text(program::get_program_build_data(
                program.handle,
                opencl.device,
                program::CL_PROGRAM_BUILD_LOG,
            ));
            DeviceError::Failed(format!("{}\n{log}", failed("clBuildProgram")(code)))
        },
    )?;
    Ok(program)
}
