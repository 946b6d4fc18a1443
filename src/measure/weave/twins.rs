//! To round a range up, the SYCL runtime launches a twin of a kernel, which has copies of its memories.
//! The user wrote one kernel, so the twin counts for that.

use crate::measure::profile::map::{Map, Memory};
use rustc_hash::FxHashMap;

/// Sets `stands_for`, and sends the counts of each twin's memories to the original's. A twin whose
/// memories are not like the original's stays a kernel of its own.
pub fn fold(map: &mut Map) {
    let by_name: FxHashMap<_, _> =
        map.kernels.iter().enumerate().map(|(position, kernel)| (kernel.name.clone(), position)).collect();
    let mut users = vec![0; map.memories.len()];
    map.kernels.iter().flat_map(|kernel| &kernel.memories).for_each(|&memory| users[memory] += 1);
    let mut counted_as: Vec<_> = (0..map.memories.len()).collect();
    for twin in 0..map.kernels.len() {
        let names = original_names(&map.kernels[twin].name);
        let Some(&original) = names.iter().find_map(|&name| by_name.get(name)) else { continue };
        let [copies, memories] = [twin, original].map(|kernel| by_declaration(map, kernel));
        let pairs: Vec<_> = copies.iter().copied().zip(memories.iter().copied()).collect();
        let is_copy = |&(copy, memory): &(usize, usize)| {
            copy == memory
                || users[copy] == 1 && declaration(&map.memories[copy]) == declaration(&map.memories[memory])
        };
        if copies.len() == memories.len() && pairs.iter().all(is_copy) {
            map.kernels[twin].stands_for = Some(original);
            pairs.into_iter().for_each(|(copy, memory)| counted_as[copy] = memory);
        }
    }
    let viewed = map.objects.iter_mut().flat_map(|object| &mut object.views).map(|view| &mut view.memory);
    for memory in viewed.chain(map.probes.iter_mut().flat_map(|probe| &mut probe.members)) {
        *memory = counted_as[*memory];
    }
}

/// What the original may be called: the last template argument, whose own name can hold commas.
fn original_names(twin: &str) -> Vec<&str> {
    let Some((template, arguments)) = twin.strip_suffix('>').and_then(|name| name.split_once('<')) else {
        return Vec::new();
    };
    let arguments = arguments.trim_end();
    match template.strip_prefix("sycl::_V1::detail::") {
        Some("__pf_kernel_wrapper") => vec![arguments],
        Some("RoundedRangeKernel" | "RoundedRangeKernelWithKH") => {
            arguments.match_indices(", ").map(|(at, comma)| &arguments[at + comma.len()..]).collect()
        }
        _ => Vec::new(),
    }
}

fn by_declaration(map: &Map, kernel: usize) -> Vec<usize> {
    let mut memories = map.kernels[kernel].memories.clone();
    memories.sort_by_key(|&memory| (declaration(&map.memories[memory]), memory));
    memories
}

fn declaration(memory: &Memory) -> impl Ord {
    (
        &memory.location,
        &memory.name,
        memory.bytes,
        memory.banking.map(|banking| (banking.banks, banking.shift)),
    )
}
