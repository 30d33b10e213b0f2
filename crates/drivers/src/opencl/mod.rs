//! An OpenCL driver, inside its worker. It takes SPIR-V through `clCreateProgramWithIL`.

mod arguments;
mod image;
mod kernel;
mod printed;

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::ptr;

use cl3::device as info;
use cl3::types::{cl_device_id, cl_int};
use pipeline::device::{DeviceError, Execution};
use pipeline::job::{Binding, Descriptor, Dispatch, Job, ResourceId, Step};
use pipeline::resource::Resource;
use spirv::capabilities::analyse;
use spirv::{AddressingModel, Environment, Module, Op};

use crate::Result;
use crate::config::{DeviceConfig, Offered};
use crate::memory::Arena;
use crate::protocol::{Bounds, Description, Loaded};
use kernel::Session;

const CL_DEVICE_UUID_KHR: u32 = 0x106a;

pub(crate) struct OpenCl {
    device: cl_device_id,
    name: String,
    context: Owned,
    queue: Owned,
    /// Extensions, OpenCL C features, and versions of SPIR-V such as `SPIR-V_1.2`.
    offers: BTreeSet<String>,
}

/// An OpenCL object, which is released when this is dropped.
struct Owned {
    handle: *mut c_void,
    release: Release,
}

type Release = unsafe fn(*mut c_void) -> std::result::Result<(), cl_int>;

impl Owned {
    /// Takes the object that `function` has just made.
    fn new(
        function: &'static str,
        made: std::result::Result<*mut c_void, cl_int>,
        release: Release,
    ) -> Result<Self> {
        Ok(Self {
            handle: made.map_err(failed(function))?,
            release,
        })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this holds the one reference that making the object gave.
        let _ = unsafe { (self.release)(self.handle) };
    }
}

/// Makes the result of the OpenCL call `function` the driver's failure, unless memory ran out.
fn failed(function: &'static str) -> impl Fn(cl_int) -> DeviceError {
    use cl3::error_codes as codes;
    move |code| {
        let message = format!("{function} failed with {}", codes::error_text(code));
        match code {
            codes::CL_OUT_OF_HOST_MEMORY | codes::CL_MEM_OBJECT_ALLOCATION_FAILURE => {
                crate::out_of_memory(&message)
            }
            // Elsewhere, this is also how some drivers report a kernel's fault.
            codes::CL_OUT_OF_RESOURCES
                if matches!(function, "clCreateBuffer" | "clCreateImage") =>
            {
                crate::out_of_memory(&message)
            }
            _ => DeviceError::Failed(message),
        }
    }
}

fn text(bytes: std::result::Result<Vec<u8>, cl_int>) -> String {
    String::from_utf8_lossy(&bytes.unwrap_or_default())
        .trim_matches(['\0', ' ', '\n'])
        .to_owned()
}

impl OpenCl {
    pub(crate) fn load(config: &DeviceConfig) -> std::result::Result<Self, String> {
        // cl3 would quietly take the system's loader in place of one that cannot be loaded.
        // SAFETY: the user names this library as OpenCL's loader, and the symbol is not called.
        let loader = unsafe {
            libloading::Library::new(config.loader()).and_then(|library| {
                library
                    .get::<*const c_void>(b"clGetPlatformIDs")
                    .map(drop)
                    .map(|()| library)
            })
        };
        let _loader = loader.map_err(|error| {
            format!(
                "cannot load OpenCL's loader {}: {error}",
                config.loader().display()
            )
        })?;
        let platforms = cl3::platform::get_platform_ids()
            .unwrap_or_default()
            .into_iter();
        let devices = platforms.flat_map(|platform| {
            info::get_device_ids(platform, info::CL_DEVICE_TYPE_ALL).unwrap_or_default()
        });
        let offered = devices.map(|handle| Offered {
            name: text(info::get_device_data(handle, info::CL_DEVICE_NAME)),
            uuid: (info::get_device_data(handle, CL_DEVICE_UUID_KHR).ok())
                .and_then(|bytes| bytes.try_into().ok()),
            handle,
        });
        let opened = Self::open(config.choose(offered.collect())?);
        let opened = opened.map_err(|error| error.to_string())?;
        // A device that takes no SPIR-V runs no module, but still serves `%on_device`.
        if opened
            .offers
            .iter()
            .any(|offer| offer.starts_with("SPIR-V"))
            && opened.text(info::CL_DEVICE_VERSION).contains("PoCL")
            && process::which("ld").is_none()
            && !opened.runs_kernels()
        {
            return Err(
                "PoCL needs the linker `ld` on PATH; without it, kernels do nothing".to_owned(),
            );
        }
        Ok(opened)
    }

    fn open(offered: Offered<cl_device_id>) -> Result<Self> {
        let (name, device) = (offered.name, offered.handle);
        let made = cl3::context::create_context(&[device], ptr::null(), None, ptr::null_mut());
        let context = Owned::new("clCreateContext", made, cl3::context::release_context)?;
        // SAFETY: the device is the context's. OpenCL 1.2 has only this way to make a queue.
        let made = unsafe { cl3::command_queue::create_command_queue(context.handle, device, 0) };
        let queue = Owned::new(
            "clCreateCommandQueue",
            made,
            cl3::command_queue::release_command_queue,
        )?;
        let mut opened = Self {
            device,
            name,
            context,
            queue,
            offers: BTreeSet::new(),
        };

        let lists =
            [info::CL_DEVICE_EXTENSIONS, info::CL_DEVICE_IL_VERSION].map(|name| opened.text(name));
        opened.offers.extend(
            lists
                .iter()
                .flat_map(|list| list.split_whitespace())
                .map(str::to_owned),
        );
        // Each feature is a version of 4 bytes and a name of 64.
        let features =
            info::get_device_data(device, info::CL_DEVICE_OPENCL_C_FEATURES).unwrap_or_default();
        let names = features
            .as_chunks::<68>()
            .0
            .iter()
            .filter_map(|feature| std::ffi::CStr::from_bytes_until_nul(&feature[4..]).ok());
        opened
            .offers
            .extend(names.map(|name| name.to_string_lossy().into_owned()));
        if opened.text(info::CL_DEVICE_VERSION).starts_with("OpenCL 2") {
            // What became optional in OpenCL 3.0.
            let required = [
                "generic_address_space",
                "work_group_collective_functions",
                "pipes",
                "device_enqueue",
            ];
            let images = ["images", "read_write_images"]
                .into_iter()
                .filter(|_| opened.number(info::CL_DEVICE_IMAGE_SUPPORT) != 0);
            let implied: Vec<_> = required
                .into_iter()
                .chain(images)
                .map(|name| format!("__opencl_c_{name}"))
                .collect();
            opened.offers.extend(implied);
        }
        Ok(opened)
    }

    fn text(&self, name: u32) -> String {
        text(info::get_device_data(self.device, name))
    }

    fn number(&self, name: u32) -> u64 {
        let bytes = info::get_device_data(self.device, name).unwrap_or_default();
        bytes
            .iter()
            .take(8)
            .rev()
            .fold(0, |number, byte| number << 8 | u64::from(*byte))
    }

    /// That of a buffer within another, in bytes.
    fn alignment(&self) -> u64 {
        self.number(info::CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8
    }

    /// Refuses a module that needs what the device does not advertise.
    fn admit(&self, module: &Module) -> Result<()> {
        let lacks = |what| Err(DeviceError::Unsupported(format!("the device lacks {what}")));
        let version = module.version();
        // Some drivers list only the newest version that they take.
        let newest = self
            .offers
            .iter()
            .filter_map(|offer| {
                offer
                    .strip_prefix("SPIR-V_")?
                    .parse::<spirv::Version>()
                    .ok()
            })
            .max();
        if newest < Some(version) {
            return lacks(format!("SPIR-V {version}"));
        }
        let addressing = module
            .instructions()
            .find(|instruction| instruction.opcode == Op::MemoryModel);
        let bits = if addressing
            .is_some_and(|model| AddressingModel(model.operands[0]) == AddressingModel::Physical32)
        {
            32
        } else {
            64
        };
        if self.number(info::CL_DEVICE_ADDRESS_BITS) != bits {
            return lacks(format!("{bits}-bit addresses"));
        }
        let mut needs = analyse(module, Environment::OPENCL).device.into_iter();
        let unmet = needs.find(|need| !need.names().iter().any(|name| self.offers.contains(name)));
        unmet.map_or(Ok(()), |need| lacks(need.to_string()))
    }

    fn run(&self, job: &Job, modules: &[Module], bounds: Bounds) -> Result<Execution> {
        modules.iter().try_for_each(|module| self.admit(module))?;
        let arena = Arena::new(job, self.alignment() as usize);
        arena.run(&mut Session::new(self, &arena, modules), bounds)
    }

    /// Whether a kernel that stores one byte does so.
    fn runs_kernels(&self) -> bool {
        const KERNEL: &str = r#"OpCapability Addresses OpCapability Kernel OpCapability Int8
            OpMemoryModel Physical64 OpenCL OpEntryPoint Kernel %main "probe"
            %void = OpTypeVoid %byte = OpTypeInt 8 0 %pointer = OpTypePointer CrossWorkgroup %byte
            %function = OpTypeFunction %void %pointer %one = OpConstant %byte 1
            %main = OpFunction %void None %function %out = OpFunctionParameter %pointer
            %start = OpLabel OpStore %out %one OpReturn OpFunctionEnd"#;
        let elements = vec![Descriptor {
            resource: Some(ResourceId(0)),
            ..Descriptor::default()
        }];
        let bindings = vec![Binding {
            elements,
            kernel_argument: Some(0),
            ..Binding::default()
        }];
        let job = Job {
            resources: vec![Resource {
                bytes: vec![0],
                ..Resource::default()
            }],
            steps: vec![
                Step::Dispatch(Box::new(Dispatch {
                    arguments: bindings.into(),
                    ..Dispatch::default()
                })),
                Step::Read(ResourceId(0)),
            ],
            ..Job::default()
        };
        let module = spirv::assemble(KERNEL, &spirv::AssembleOptions::for_test(None));
        module.is_ok_and(|module| {
            self.run(&job, &[module], Bounds::Guarded)
                .is_ok_and(|execution| execution.reads[0].bytes == [1])
        })
    }
}

impl Loaded for OpenCl {
    fn describe(&self) -> Description {
        let optional = [("Half", "cl_khr_fp16"), ("Double", "cl_khr_fp64")]
            .into_iter()
            .filter(|(_, extension)| self.offers.contains(*extension));
        let names = ["OpenCL", "Int8", "Int16", "Int64"]
            .into_iter()
            .chain(optional.map(|(name, _)| name));
        Description {
            device: self.name.clone(),
            // It depends on the kernel.
            subgroup_size: None,
            version: [info::CL_DEVICE_VERSION, info::CL_DRIVER_VERSION]
                .map(|name| self.text(name))
                .join(", "),
            features: names
                .map(str::to_owned)
                .chain(self.offers.iter().cloned())
                .collect(),
        }
    }

    fn execute(&mut self, job: &Job, modules: &[Module], bounds: Bounds) -> Result<Execution> {
        printed::keep(job, modules, || self.run(job, modules, bounds))
    }
}
