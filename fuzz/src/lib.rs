//! What the fuzz targets share: the laws that the tests assert too, and a mutator for modules.

#[path = "../../tests/predict/laws.rs"]
pub mod design_laws;
#[path = "../../tests/support/laws.rs"]
pub mod laws;
#[path = "../../tests/measure/laws.rs"]
pub mod profile_laws;
#[path = "../../tests/predict/reports/laws.rs"]
pub mod report_laws;

use fastrand::Rng;

/// Handing a small input to another thread takes longer than working on it.
pub fn stay_on_this_thread() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
}

/// Most changes to bytes shift the words of a module, which is then refused at once. So seven times in
/// eight, this changes whole instructions and operands.
pub fn mutate_module(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let Some(mut instructions) = instructions(&data[..size]).filter(|_| rng.u8(..8) > 0) else {
        return libfuzzer_sys::fuzzer_mutate(data, size, most);
    };
    mutate(&mut instructions, &mut rng);
    let body: Vec<_> = instructions.iter().flatten().flat_map(|word| word.to_le_bytes()).collect();
    if HEADER + body.len() > most {
        return libfuzzer_sys::fuzzer_mutate(data, size, most);
    }
    data[HEADER..][..body.len()].copy_from_slice(&body);
    HEADER + body.len()
}

const HEADER: usize = 20;

fn instructions(module: &[u8]) -> Option<Vec<Vec<u32>>> {
    let words: Vec<_> =
        module.get(HEADER..)?.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect();
    let (mut instructions, mut rest) = (Vec::new(), &words[..]);
    while let Some(first) = rest.first() {
        let (instruction, after) = rest.split_at_checked((first >> 16).max(1) as usize)?;
        instructions.push(instruction.to_vec());
        rest = after;
    }
    (!instructions.is_empty()).then_some(instructions)
}

fn mutate(instructions: &mut Vec<Vec<u32>>, rng: &mut Rng) {
    let at = rng.usize(..instructions.len());
    // A neighbour's operands are likely to be of the same function, and so to mean something here.
    let near = rng.usize(at.saturating_sub(24)..instructions.len().min(at + 24));
    let (other, word) = (instructions[near].clone(), rng.usize(..instructions[at].len()));
    let chosen = &mut instructions[at];
    match rng.u8(..10) {
        0 => _ = instructions.remove(at),
        1 => instructions.insert(at, other),
        2 => instructions.swap(at, near),
        3 if word > 0 => {
            chosen.truncate(word);
            chosen[0] = (word as u32) << 16 | chosen[0] & 0xffff;
        }
        _ if word == 0 => {
            let opcode = if rng.bool() { other[0] } else { chosen[0] ^ rng.u32(..16) };
            chosen[0] = chosen[0] & !0xffff | opcode & 0xffff;
        }
        4 | 5 => chosen[word] = rng.choice([0, 1, 3, u32::MAX, i32::MAX as u32]).unwrap() << rng.u8(..2),
        6 => chosen[word] ^= 1 << rng.u8(..32),
        7 => chosen[word] = chosen[word].wrapping_add_signed(rng.i32(-4..=4)),
        _ => chosen[word] = other[word.min(other.len() - 1)],
    }
}
