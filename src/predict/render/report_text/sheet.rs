//! Lines and tables of text.

use crate::predict::render::figure;
use crate::translate::render::style::{Palette, Tone, column};

/// Tables are indented by this, and what is said of a row by three times as much.
pub const INDENT: usize = 2;

pub struct Sheet<'t> {
    pub palette: Palette,
    pub text: &'t mut Vec<u8>,
}

/// The widths of a table's columns. A column with nothing in it is left out.
pub struct Columns<const N: usize> {
    widths: [usize; N],
    /// The first of those that hold figures, which end flush right.
    first_figure: usize,
}

impl Sheet<'_> {
    pub fn line(&mut self, indent: usize, tone: Tone, text: &str) {
        self.text.resize(self.text.len() + indent, b' ');
        self.palette.push(self.text, tone, text);
        self.text.push(b'\n');
    }

    /// A line under a table's row.
    pub fn remark(&mut self, tone: Tone, text: &str) {
        self.line(3 * INDENT, tone, text);
    }

    /// Writes the headings of a table, and measures it.
    pub fn headings<const N: usize>(
        &mut self,
        headings: [&str; N],
        first_figure: usize,
        rows: &[[String; N]],
    ) -> Columns<N> {
        let width = |at: usize| match rows.iter().all(|row| row[at].is_empty()) {
            true => 0,
            false => column(rows.iter().map(|row| &*row[at]).chain([headings[at]])),
        };
        let columns = Columns { widths: std::array::from_fn(width), first_figure };
        self.cells(&columns, headings, Tone::Quiet, self.palette);
        columns
    }

    pub fn row<const N: usize>(&mut self, columns: &Columns<N>, row: &[String; N]) {
        self.cells(columns, row.each_ref().map(String::as_str), Tone::Name, Palette { colored: false });
    }

    /// One whose rows need no remarks. With no rows there is none.
    pub fn table<const N: usize>(&mut self, headings: [&str; N], first_figure: usize, rows: &[[String; N]]) {
        if !rows.is_empty() {
            let columns = self.headings(headings, first_figure, rows);
            rows.iter().for_each(|row| self.row(&columns, row));
        }
    }

    /// `rest` paints the cells after the first.
    fn cells<const N: usize>(&mut self, columns: &Columns<N>, cells: [&str; N], tone: Tone, rest: Palette) {
        self.text.resize(self.text.len() + INDENT, b' ');
        for (at, (cell, width)) in
            cells.into_iter().zip(columns.widths).enumerate().filter(|(_, (_, width))| *width > 0)
        {
            let padding =
                if at >= columns.first_figure { width.saturating_sub(cell.chars().count()) } else { 0 };
            self.text.resize(self.text.len() + padding, b' ');
            (if at == 0 { self.palette } else { rest }).push_cell(
                self.text,
                tone,
                cell,
                (width - padding).max(1),
            );
        }
        self.text.truncate(self.text.trim_ascii_end().len());
        self.text.push(b'\n');
    }
}

/// An empty cell for 0, and for what is not known.
pub fn amount(number: Option<u64>) -> String {
    number.filter(|&number| number > 0).map_or_else(String::new, figure)
}
