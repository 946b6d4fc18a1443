//! The inner loop of indexing.
//!
//! Nearly every instruction is plain: a core one that goes in no list, of which the index needs
//! only where its result is defined. This loop does that and nothing else. At anything unusual
//! it stops, and the caller takes that one instruction with every check.

use super::roles::{self, Role};
use crate::translate::words::Word;
use std::hint::select_unpredictable;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

const CORE_OPCODES: usize = 512;

/// No instruction is long enough to have its result here, so one test finds both an instruction
/// that is not plain and one that is too short.
const NOT_PLAIN: u16 = u16::MAX;

/// By opcode, the word that holds the result id: 1 or 2, 0 if there is no result, or [`NOT_PLAIN`].
static RESULT_WORDS: LazyLock<[u16; CORE_OPCODES]> = LazyLock::new(|| {
    let plans = std::array::from_fn(|opcode| roles::plan(opcode as u32));
    plans.map(|plan| if plan.role == Role::Plain { plan.result_word.into() } else { NOT_PLAIN })
});

/// Notes in `definitions` where each plain instruction from `at` on defines its result, and returns
/// where the first other instruction is.
#[inline]
pub fn skim(words: &[Word], mut at: usize, definitions: &[AtomicU32]) -> usize {
    let result_words = &*RESULT_WORDS;
    let discard = AtomicU32::new(0);
    // A window of four words, indexed modulo four, needs no bounds checks.
    while let Some(window) = words.get(at..).and_then(<[Word]>::first_chunk::<4>) {
        let first = u32::from_le_bytes(window[0]) as usize;
        let (word_count, opcode) = (first >> 16, first & 0xffff);
        let Some(&result_word) = result_words.get(opcode) else { break };
        let result_word = usize::from(result_word);
        let next = at + word_count;
        if result_word >= word_count || next > words.len() {
            break;
        }
        // A processor cannot predict which instructions have a result. So there is no branch:
        // one without a result stores too, into `discard`.
        let id = select_unpredictable(result_word == 0, 0, u32::from_le_bytes(window[result_word % 4]));
        let Some(definition) = definitions.get(id as usize) else { break };
        select_unpredictable(id == 0, &discard, definition).store(at as u32, Ordering::Relaxed);
        at = next;
    }
    at
}
