//! All of a table's rows, before their cells are read.

use std::borrow::Cow;

use super::extent;
use crate::intake::read::faults::{Faults, Reading};
use crate::intake::read::format::{Block, Place, Sheet, Texts};
use crate::intake::read::parallel::in_order;

pub struct Body {
    pub blocks: Vec<Block>,
    pub lines: Vec<u64>,
    /// The number of each block's first row.
    starts: Vec<usize>,
}

/// One column's cells as text.
pub struct Cells {
    parts: Vec<Texts>,
    starts: Vec<usize>,
}

impl Body {
    pub fn collect(sheet: Sheet, faults: &mut Faults) -> Reading<Self> {
        let (width, mut blocks, mut odd) = (sheet.headers.len(), Vec::new(), 0);
        let take = |mut piece: Vec<Block>| {
            piece.iter().try_for_each(|block| block.check_odd_rows(width, &mut odd))?;
            blocks.append(&mut piece);
            Ok(())
        };
        in_order(sheet.pieces, |piece| piece?.collect::<Reading<Vec<Block>>>(), take)?;
        extent::trim(&mut blocks, faults)?;
        blocks.iter().flat_map(|block| &block.odd).for_each(|row| row.report(width, faults));
        let (mut lines, mut starts) = (Vec::new(), Vec::new());
        for block in &blocks {
            starts.push(lines.len());
            lines.extend(&block.lines);
        }
        Ok(Self { blocks, lines, starts })
    }

    pub fn column(&self, place: &Place) -> Cells {
        let parts = self.blocks.iter().map(|block| block.column(place).texts().into_owned());
        Cells { parts: parts.collect(), starts: self.starts.clone() }
    }

    pub fn row(&self, row: usize) -> Vec<String> {
        let (block, row) = locate(&self.starts, row);
        self.blocks[block].row(row)
    }
}

impl Cells {
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.parts.iter().flat_map(Texts::iter)
    }

    pub fn cleaned(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.parts.iter().flat_map(|texts| (0..texts.spans.len()).map(|row| texts.cleaned(row)))
    }

    pub fn get(&self, row: usize) -> Cow<'_, str> {
        let (part, row) = locate(&self.starts, row);
        self.parts[part].cleaned(row)
    }
}

fn locate(starts: &[usize], row: usize) -> (usize, usize) {
    let part = starts.partition_point(|start| *start <= row) - 1;
    (part, row - starts[part])
}
