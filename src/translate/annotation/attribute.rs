//! An annotation as keys and values, for users of the library.

use super::operands;
use super::text;
use bstr::ByteSlice;

/// One `{key:value}` of an annotation string.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Attribute {
    key: String,
    value: Option<Vec<u8>>,
    numbers: Option<Vec<i64>>,
}

impl Attribute {
    /// Splits one of [`Entry::annotations`](crate::Entry::annotations). `None` unless all of it is
    /// `{key}` and `{key:value}` groups. Known keys come by name and in lower case, however they
    /// were written.
    ///
    /// ```
    /// use spirv_annotate::Attribute;
    ///
    /// let attributes = Attribute::parse(b"{5826:\"MLAB\"}{bank_bits:4,3}{true_dual_port}").unwrap();
    /// assert_eq!((attributes[0].key(), attributes[0].value()), ("memory", Some(&b"MLAB"[..])));
    /// assert_eq!(attributes[1].numbers(), Some(&[4, 3][..]));
    /// assert_eq!(attributes[2].value(), None);
    /// assert_eq!(Attribute::parse(b"free text"), None);
    /// ```
    pub fn parse(annotation: &[u8]) -> Option<Vec<Self>> {
        let tidy = operands::tidy(annotation);
        let attribute = |group: text::Group| Self {
            key: group.name.trim_ascii().to_str_lossy().into_owned(),
            value: group.value.map(<[u8]>::to_vec),
            numbers: group.integers().and_then(|all| all.into_iter().map(|n| n.try_into().ok()).collect()),
        };
        Some(text::groups(&tidy)?.into_iter().map(attribute).collect())
    }

    /// What stands before the colon.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// What stands after the colon. It is bytes because a compiler can write text that is not UTF-8.
    pub fn value(&self) -> Option<&[u8]> {
        self.value.as_deref()
    }

    /// The value, if it is decimal numbers with commas between them.
    pub fn numbers(&self) -> Option<&[i64]> {
        self.numbers.as_deref()
    }
}
