//! New result ids, and the header's bound that covers them.

use crate::error::{Result, error};
use crate::translate::module::Indexed;
use crate::translate::words::splice::Splices;
use crate::translate::words::{Id, header};

pub struct Ids {
    /// Wider than an id, so that running out is found once, at the end.
    next: u64,
}

impl Ids {
    pub fn new(module: &Indexed) -> Self {
        Self { next: module.header(header::BOUND).into() }
    }

    #[inline]
    pub fn take(&mut self, module: &Indexed) -> Id {
        // A header can understate its bound, and 0 is no id.
        while self.next == 0 || module.index.definitions.get(Id(self.next as u32)).is_some() {
            self.next += 1;
        }
        self.next += 1;
        Id((self.next - 1) as u32)
    }

    pub fn write_bound(&self, module: &Indexed, splices: &mut Splices) -> Result<()> {
        let stated = module.header(header::BOUND);
        let bound = u32::try_from(self.next)
            .map_err(|_| error!(Limit, "the module's id bound, {stated}, leaves too few ids for the edit"))?;
        if bound != stated {
            splices.replace_bytes(header::BOUND * 4..(header::BOUND + 1) * 4, &bound.to_le_bytes());
        }
        Ok(())
    }
}
