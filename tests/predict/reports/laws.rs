//! What must hold for any report of the back end. The tests and a fuzz target both assert these.

use spirv_annotate::{ComparedSide, Comparison, Format, Report, ReportOptions, StatedReport};
use std::sync::LazyLock;

static EMPTY_PAGE_MARKUP: LazyLock<usize> = LazyLock::new(|| {
    let mut page = Vec::new();
    Report::write(&[Report::default()], Format::Html, &mut page).unwrap();
    markup(&page)
});

/// The script makes all that a page shows, so every page has as many tags.
fn markup(page: &[u8]) -> usize {
    str::from_utf8(page).expect("a page is UTF-8").matches("</").count()
}

/// The paths of the files in an input, in which a NUL ends each. A missing or empty one does not exist.
const FILES: [&str; 8] = [
    "resources/report_data.js",
    "resources/json/info.json",
    "resources/json/area.ndjson",
    "resources/json/loops.ndjson",
    "resources/json/new_lmv.ndjson",
    "resources/json/loop_attr.ndjson",
    "resources/json/mav.ndjson",
    "resources/json/bottleneck.ndjson",
];

/// It is refused, or can be written in each format, reads back, and does not differ from itself.
/// Returns whether it was read.
pub fn reading(input: &[u8]) -> bool {
    let open = |path: &str| {
        let file = FILES.iter().zip(input.split(|&byte| byte == 0)).find(|(name, _)| **name == path);
        Ok(file.map(|(_, bytes)| bytes).filter(|bytes| !bytes.is_empty()))
    };
    let report = match StatedReport::read("reports", open) {
        Ok(stated) => stated.report,
        Err(error) => {
            assert_inert(error.to_string().as_bytes());
            return false;
        }
    };
    let mut text = Vec::new();
    for format in [Format::Text, Format::Json] {
        Report::write(std::slice::from_ref(&report), format, &mut text).unwrap();
    }
    let design = serde_json::to_value(&report).unwrap();
    let read_back: Report = serde_json::from_value(design.clone()).expect("a report reads back");
    assert!(read_back.is_stated());
    assert_eq!(serde_json::to_value(read_back).unwrap(), design, "a report changed when it was read back");
    let mut page = Vec::new();
    Report::write(std::slice::from_ref(&report), Format::Html, &mut page).unwrap();
    assert_eq!(markup(&page), *EMPTY_PAGE_MARKUP, "a name has become markup");

    let side = ComparedSide::new("side", vec![report.into()]);
    let comparison = Comparison::of(&[side.clone(), side], &ReportOptions::default()).unwrap();
    assert!(!comparison.differs(), "a report differs from itself");
    for format in [Format::Text, Format::Json, Format::Markdown] {
        comparison.write(format, &mut text).unwrap();
    }
    assert_inert(&text);
    true
}

fn assert_inert(output: &[u8]) {
    let text = str::from_utf8(output).expect("output is UTF-8");
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "output holds a control character");
}
