//! The helpers that `benches/run.py` needs: the module generator, the rspirv peer, and weaving with no link around it.

/// `build` weaves with the command's allocator, so this does too.
#[cfg(all(feature = "cli", target_os = "linux", target_env = "gnu"))]
#[path = "../src/cli/heap.rs"]
mod heap;

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use spirv::{
    AddressingModel, Capability, Decoration, ExecutionModel, FunctionControl, MemoryModel, StorageClass,
};
use std::error::Error;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FUNCTION_BYTES: usize = 4800;
const STATEMENTS: usize = 54;
const FUNCTIONS_IN_A_KERNEL: usize = 50;

fn main() -> Result<()> {
    #[cfg(all(feature = "cli", target_os = "linux", target_env = "gnu"))]
    heap::grow_in_large_steps();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (words, output) = match &arguments[..] {
        [job, input, output, map] if job == "weave" => return weave(input, output, map),
        [job, bytes, output] if job == "generate" => {
            (generate(bytes.parse::<usize>()? / FUNCTION_BYTES)?, output)
        }
        [job, input, output] if job == "rspirv" => {
            (rspirv::dr::load_bytes(std::fs::read(input)?)?.assemble(), output)
        }
        _ => return Err("usage: bench-inputs generate BYTES OUT | rspirv IN OUT | weave IN OUT MAP".into()),
    };
    Ok(std::fs::write(output, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?)
}

fn weave(input: &str, output: &str, map: &str) -> Result<()> {
    let bytes = std::fs::read(input)?;
    let woven = spirv_annotate::Module::parse(input, &bytes)?.weave()?;
    woven.write(std::fs::File::create(output)?)?;
    Ok(woven.write_map(std::fs::File::create(map)?)?)
}

/// Kernels that call functions with a mangled name and three annotated arrays each.
fn generate(functions: usize) -> Result<Vec<u32>> {
    let mut b = Builder::new();
    b.set_version(1, 4);
    for capability in [Capability::Addresses, Capability::Kernel, Capability::FPGAMemoryAttributesALTERA] {
        b.capability(capability);
    }
    b.extension("SPV_INTEL_fpga_memory_attributes");
    b.memory_model(AddressingModel::Physical64, MemoryModel::OpenCL);
    let (void, int) = (b.type_void(), b.type_int(32, 0));
    let constants: Vec<_> = (0..=64).map(|value| b.constant_bit32(int, value)).collect();
    let array = b.type_array(int, constants[64]);
    let [to_array, to_int] =
        [array, int].map(|pointee| b.type_pointer(None, StorageClass::Function, pointee));
    let (stage_type, kernel_type) = (b.type_function(int, [int]), b.type_function(void, [int]));
    let mut stages = Vec::new();
    for index in 0..functions {
        let stage = b.begin_function(int, None, FunctionControl::NONE, stage_type)?;
        b.name(stage, format!("_ZN3dsp8pipeline5stageINS_6SampleIfLi{}EEELi{index}EEEii", index % 7));
        let mut value = b.function_parameter(int)?;
        b.begin_block(None)?;
        let arrays =
            [("taps", "MLAB"), ("window", "BLOCK_RAM"), ("sums", "DEFAULT")].map(|(name, memory)| {
                let variable = b.variable(to_array, None, StorageClass::Function, None);
                b.name(variable, name);
                b.decorate(variable, Decoration::MemoryALTERA, [memory.into()]);
                b.decorate(variable, Decoration::UserSemantic, ["{sizeinfo:4,64}".into()]);
                b.decorate(variable, Decoration::BankwidthALTERA, [Operand::LiteralBit32(4)]);
                b.decorate(variable, Decoration::NumbanksALTERA, [Operand::LiteralBit32(4)]);
                variable
            });
        for statement in 0..STATEMENTS {
            let subscript = b.bitwise_and(int, None, value, constants[63 - statement % 4])?;
            let element = b.in_bounds_access_chain(to_int, None, arrays[statement % 3], [subscript])?;
            let loaded = b.load(int, None, element, None, [])?;
            value = b.i_add(int, None, loaded, value)?;
            if statement % 2 == 0 {
                b.store(element, value, None, [])?;
            }
        }
        b.ret_value(value)?;
        b.end_function()?;
        stages.push(stage);
    }
    for (index, stages) in stages.chunks(FUNCTIONS_IN_A_KERNEL).enumerate() {
        let kernel = b.begin_function(void, None, FunctionControl::NONE, kernel_type)?;
        let mut value = b.function_parameter(int)?;
        b.begin_block(None)?;
        for &stage in stages {
            value = b.function_call(int, None, stage, [value])?;
        }
        b.ret()?;
        b.end_function()?;
        b.entry_point(ExecutionModel::Kernel, kernel, format!("_ZTS6KernelILi{index}EE"), []);
    }
    Ok(b.module().assemble())
}
