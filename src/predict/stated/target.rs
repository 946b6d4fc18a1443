//! The device and the release that a report is of.

use super::node::Node;
use super::tables::Sections;
use crate::predict::design::stated::Stated;
use crate::predict::device::family::DeviceFamily;

pub struct Target<'t> {
    /// `Arria 10, 10AX115S2F45I2SGES, pac_a10`. The board may be missing.
    device: &'t str,
    /// `2023.1.0 Build 64`.
    version: &'t str,
}

impl<'t> Target<'t> {
    pub fn of(info: Node<'t>) -> Self {
        let compile = info.get("compileInfo").get("nodes").at(0);
        let fact = |key, rows: &[&str]| {
            let row = info.get("rows").items().find(|row| rows.iter().any(|it| row.name().starts_with(it)));
            row.map_or(compile.get(key), |row| row.get("data").at(0)).as_str()
        };
        Self {
            device: fact("family", &["Target Family"]),
            version: fact("version", &["AOC Version", "i++ Version"]),
        }
    }

    pub fn family(&self) -> Option<DeviceFamily> {
        self.device.split(',').take(2).find_map(|name| DeviceFamily::of_target(name.trim()))
    }

    pub fn stated(&self) -> Stated {
        let field = |at| self.device.splitn(3, ',').nth(at).map(str::trim).filter(|it| !it.is_empty());
        Stated {
            release: self.version.split_whitespace().next().map(Into::into),
            part: field(1).map(Into::into),
            board: field(2).map(Into::into),
            ..Stated::default()
        }
    }
}

/// The clock that all kernels were told to aim for. It is what the user asked, and not what was reached.
pub fn asked_clock(kernels: &[Sections]) -> Option<u32> {
    let asked = |kernel: &Sections| {
        kernel.blocks.get("fmax").number().filter(|_| kernel.blocks.get("clk").as_str() == "Yes")
    };
    let mut all = kernels.iter().filter(|kernel| kernel.blocks.exists()).map(asked);
    let first = all.next()??;
    u32::try_from(first).ok().filter(|&it| it > 0 && all.all(|other| other == Some(first)))
}
