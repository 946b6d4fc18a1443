//! Reads rules from TOML. `docs/formats.md` describes the file.

use super::rule::Rule;
use crate::error::{Error, Result, error};
use crate::escape::printable;
use crate::text_file;
use std::fmt::Display;
use std::ops::Range;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

const FORMAT: &str = "1";
const FIELDS: [&str; 8] = ["variable", "function", "loop", "in", "kernel", "add", "remove", "optional"];

type Value<'a> = &'a Spanned<DeValue<'a>>;

struct File<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
}

impl Rule {
    /// Reads a TOML rule file. A list of variables gives a rule [for each name](Self::per_name).
    ///
    /// # Errors
    ///
    /// With the line and the cause, if it is not TOML or has a field that is unknown or ill-typed.
    pub fn from_toml(bytes: &[u8]) -> Result<Vec<Self>> {
        let text = text_file::decode(bytes)?;
        if text.trim().is_empty() {
            return Err(error!(
                Syntax,
                "the rule file is empty; to have no rules, leave `format = {FORMAT}` in it"
            ));
        }
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let file = File { text: &text, line_starts };
        let root = DeTable::parse(&text)
            .map_err(|fault| file.syntax_fault(fault.span().unwrap_or_default(), fault.message()))?;
        let [format, rules] = file.fields(root.get_ref(), ["format", "rule"])?;
        if let Some(format) =
            format.filter(|format| format.get_ref().as_integer().is_none_or(|n| n.as_str() != FORMAT))
        {
            return Err(
                file.fault(format.span(), format_args!("this release reads only `format = {FORMAT}`"))
            );
        }
        let rules = rules.into_iter().flat_map(one_or_many).map(|rule| file.rule(rule));
        Ok(rules.collect::<Result<Vec<_>>>()?.into_iter().flat_map(Self::per_name).collect())
    }
}

fn one_or_many(value: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    value.get_ref().as_array().map_or(std::slice::from_ref(value), |array| &array[..]).iter()
}

impl File<'_> {
    fn line(&self, span: &Range<usize>) -> usize {
        self.line_starts.partition_point(|&start| start <= span.start)
    }

    fn fault(&self, span: Range<usize>, cause: impl Display) -> Error {
        let line = self.line(&span);
        let column =
            self.text.get(self.line_starts[line - 1]..span.start).map_or(0, |before| before.chars().count())
                + 1;
        error!(Syntax, "line {line}, column {column}: {}", printable(&cause.to_string()))
    }

    /// A blank that was pasted from a page looks like a plain one, so the parser's words would mislead.
    fn syntax_fault(&self, span: Range<usize>, cause: &str) -> Error {
        match self.text.get(span.start..).and_then(|rest| rest.chars().next()) {
            Some(blank) if blank.is_whitespace() && !blank.is_ascii() => self.fault(
                span,
                format_args!("TOML takes no U+{:04X} here; type a plain space", u32::from(blank)),
            ),
            _ => self.fault(span, cause),
        }
    }

    /// The value of each of `names`, in any letter case. Any other field is an error.
    fn fields<'t, const N: usize>(
        &self,
        table: &'t DeTable<'t>,
        names: [&str; N],
    ) -> Result<[Option<Value<'t>>; N]> {
        let mut values = [None; N];
        for (key, value) in table {
            let Some(index) = names.iter().position(|name| name.eq_ignore_ascii_case(key.get_ref())) else {
                let outside =
                    if names.len() < FIELDS.len() { "; each edit starts with a `[[rule]]` line" } else { "" };
                return Err(self.fault(
                    key.span(),
                    format_args!(
                        "unknown field `{key}`; the fields here are `{}`{outside}",
                        names.join("`, `")
                    ),
                ));
            };
            if values[index].replace(value).is_some() {
                return Err(self.fault(
                    key.span(),
                    format_args!("`{}` is also given in other letter case; spell it one way", names[index]),
                ));
            }
        }
        Ok(values)
    }

    fn string<'t>(&self, value: Value<'t>) -> Result<&'t str> {
        let string = value.get_ref().as_str();
        string.ok_or_else(|| {
            self.fault(
                value.span(),
                format_args!("expected a string in quotes, not {}", value.get_ref().type_str()),
            )
        })
    }

    fn strings(&self, value: Option<Value>) -> Result<Vec<String>> {
        value.into_iter().flat_map(one_or_many).map(|value| self.string(value).map(str::to_owned)).collect()
    }

    fn rule(&self, value: Value) -> Result<Rule> {
        let table = value
            .get_ref()
            .as_table()
            .ok_or_else(|| self.fault(value.span(), "a rule is a table that starts with `[[rule]]`"))?;
        let [variable, function, source_line, inside, mut kernel, add, remove, optional] =
            self.fields(table, FIELDS)?;
        let mut rule = match (variable, function, source_line, kernel) {
            (Some(name), None, None, _) => Rule::variable(self.string(name)?),
            (None, Some(name), None, _) => Rule::function(self.string(name)?),
            (None, None, Some(line), _) => Rule::loop_at(self.string(line)?),
            (None, None, None, Some(name)) if inside.is_none() => {
                kernel = None;
                Rule::kernel_named(self.string(name)?)
            }
            _ => {
                return Err(self.fault(
                    value.span(),
                    "a rule needs either `variable` or `function` or `loop`, or `kernel` alone; `in` narrows a variable to a function",
                ));
            }
        };
        if let Some(inside) = inside {
            rule = rule.inside(self.string(inside)?);
        }
        if let Some(kernel) = kernel {
            rule = rule.kernel(self.string(kernel)?);
        }
        if let Some(optional) = optional {
            rule.optional = optional
                .get_ref()
                .as_bool()
                .ok_or_else(|| self.fault(optional.span(), "expected true or false"))?;
        }
        (rule.add, rule.remove, rule.line) =
            (self.strings(add)?, self.strings(remove)?, Some(self.line(&value.span())));
        rule.resolved().map(drop).map_err(|error| self.fault(value.span(), error))?;
        Ok(rule)
    }
}
