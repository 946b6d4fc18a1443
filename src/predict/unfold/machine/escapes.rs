//! What becomes of an object whose address goes where it is not followed.

use super::Machine;
use crate::predict::graph::access::{Cause, Doubt};
use crate::predict::graph::node::{NodeId, Target};
use crate::predict::unfold::values::{Object, Pointer, Value};

impl Machine<'_> {
    pub fn cast_doubt_on(&mut self, pointer: Value, cause: Cause) {
        for target in self.values.points_to(pointer).targets {
            if let Some((instance, _)) = self.memory_of(target) {
                self.builder.cast_doubt(instance, self.here.doubt(cause));
            }
        }
    }

    /// Marks all that the escaping pointers point at, and all that is held there in turn.
    #[inline]
    pub fn settle_escapes(&mut self) {
        while let Some((object, cause)) = self.values.next_escape() {
            self.escape(object, self.here.doubt(cause));
        }
    }

    pub fn escape(&mut self, object: Object, doubt: Doubt) {
        if let Some((instance, _)) = self.memory_of(Pointer::start_of(object)) {
            self.builder.note_escape(instance, doubt);
        }
        let Object::Local(local) = object else { return };
        let Some(allocated) = self.stack.locals.get_mut(local as usize) else { return };
        if !std::mem::replace(&mut allocated.has_escaped, true) {
            self.lessons.note_escape(local);
        }
        let Some(contents) = self.state.clear(local) else { return };
        contents.cells.iter().for_each(|cell| self.values.escape(cell.datum.value, doubt.cause));
        // Later loads of it are accesses to anything, so what it held is now stored there.
        let held = self.values.merge(self.here.position(), contents.cells.iter().map(|cell| cell.datum));
        if held != NodeId::CONSTANT {
            self.add_access(Target::Unknown, NodeId::CONSTANT, None, Some(Value::UNKNOWN.from(held)), true);
        }
    }
}
