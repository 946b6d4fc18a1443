//! Names for the files that modules are written to.

/// Leaves room for a number and the extension within the usual limit of 255.
const STEM_BYTES: usize = 200;

/// How the name of a module ends that `build --keep` wrote.
pub const KEPT_SUFFIX: &str = ".linked.spv";

/// A label can hold anything, so only letters, digits, `_`, `-` and single dots survive.
pub fn safe_stem(label: &str) -> String {
    let label = label.replace([')', ']'], "").replace("..", "_");
    let safe = |c: char| match c {
        '(' | '[' => '-',
        c if c.is_ascii_alphanumeric() || matches!(c, '.' | '-') => c,
        _ => '_',
    };
    let stem: String = label.trim_start_matches(['.', '-']).chars().map(safe).take(STEM_BYTES).collect();
    match stem.trim_end_matches('.') {
        "" => "module".to_owned(),
        stem => stem.to_owned(),
    }
}
