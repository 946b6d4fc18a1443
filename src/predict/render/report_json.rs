//! A report as JSON: its serde form, with one memory to a line, and formatted on all cores.

use crate::predict::design::{Kernel, Report};
use crate::translate::render::json;
use std::io::{self, Write};

pub fn write(reports: &[Report], out: &mut dyn Write) -> io::Result<()> {
    json::document(reports, out, |Report { overview, kernels, unreached, unmatched: _ }, out| {
        let mut head = Vec::new();
        json::push(&mut head, overview);
        head.pop();
        head.extend_from_slice(b",\"kernels\":[");
        out.write_all(&head)?;
        super::write_kernels(kernels, out, |kernel, text| {
            text.extend_from_slice(if std::ptr::eq(kernel, &kernels[0]) { b"\n " } else { b",\n " });
            push_kernel(kernel, text);
        })?;
        let mut tail = b"],\n \"unreached\":".to_vec();
        match unreached {
            Some(unreached) => push_kernel(unreached, &mut tail),
            None => tail.extend_from_slice(b"null"),
        }
        tail.push(b'}');
        out.write_all(&tail)
    })
}

fn push_kernel(Kernel { summary, memories }: &Kernel, text: &mut Vec<u8>) {
    /// About what a memory takes, so that the text is seldom moved.
    const MEMORY_BYTES: usize = 2048;
    text.reserve(memories.len() * MEMORY_BYTES);
    json::push(text, summary);
    text.pop();
    text.extend_from_slice(b",\"memories\":[");
    for (position, memory) in memories.iter().enumerate() {
        text.extend_from_slice(if position == 0 { b"\n  " } else { b",\n  " });
        json::push(text, memory);
    }
    text.extend_from_slice(if memories.is_empty() { b"]}" } else { b"\n]}" });
}
