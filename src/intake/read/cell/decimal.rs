//! Which mark is the decimal one, as the settings say or the cells show.

use super::clean;
use super::number::readings;
use crate::config::sources::DecimalMark;

/// So many cells that can be read only one way settle the question.
const ENOUGH: usize = 50;
/// So many cells with a mark that are no number show that the column is text.
const HOPELESS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    Point,
    Comma,
    /// A cell is read whichever way it can be, and is a fault if it can be read both ways.
    Unsure,
}

impl Decimal {
    #[inline(always)]
    pub fn mark(self) -> Option<u8> {
        match self {
            Self::Point => Some(b'.'),
            Self::Comma => Some(b','),
            Self::Unsure => None,
        }
    }
}

/// What one column's cells show.
#[derive(Clone, Copy, Debug, Default)]
pub struct Marks {
    point: usize,
    comma: usize,
    /// Cells such as `1,234`.
    doubtful_commas: usize,
    /// In a count, cells such as `1.234`, whose point can only stand between thousands.
    grouping_points: usize,
}

impl Marks {
    pub fn of<'a>(cells: impl Iterator<Item = &'a [u8]>, is_count: bool) -> Self {
        let (mut marks, mut words) = (Self::default(), 0);
        for cell in cells.filter(|cell| cell.iter().any(|byte| matches!(byte, b'.' | b','))) {
            match readings(&clean(&String::from_utf8_lossy(cell))) {
                [Some(_), None] => marks.point += 1,
                [None, Some(_)] => marks.comma += 1,
                [Some(point), Some(comma)] if point == comma => {}
                [Some(_), Some(comma)] if is_count && comma.fract() != 0.0 => marks.point += 1,
                [Some(point), Some(_)] if is_count && point.fract() != 0.0 => marks.grouping_points += 1,
                [Some(_), Some(_)] => marks.doubtful_commas += usize::from(cell.contains(&b',')),
                [None, None] => words += 1,
            }
            if marks.point + marks.comma >= ENOUGH || words >= HOPELESS {
                break;
            }
        }
        marks
    }

    /// Each column's mark: by the setting, its own cells, the other columns', or the file's separator.
    pub fn decide(columns: &[Self], setting: Option<DecimalMark>, separator: Option<u8>) -> Vec<Decimal> {
        let file = columns.iter().fold(Self::default(), |all, one| Self {
            point: all.point + one.point,
            comma: all.comma + one.comma,
            doubtful_commas: all.doubtful_commas + one.doubtful_commas,
            grouping_points: all.grouping_points + one.grouping_points,
        });
        let decide = |column: &Self| match (setting, separator) {
            (Some(DecimalMark::Comma), _) => Decimal::Comma,
            (Some(DecimalMark::Point), _) | (None, None) => Decimal::Point,
            (None, Some(separator)) => column.shown(separator).or(file.shown(separator)).unwrap_or(match separator {
                b',' => Decimal::Point,
                b';' => Decimal::Unsure,
                _ if file.doubtful_commas > 0 => Decimal::Unsure,
                _ => Decimal::Point,
            }),
        };
        columns.iter().map(decide).collect()
    }

    fn shown(&self, separator: u8) -> Option<Decimal> {
        // Between commas, one mistyped `1,23` must not turn every `1,234` into a fraction.
        let (point, comma) = match separator {
            b',' if self.comma > 0 => (self.point + self.doubtful_commas, self.comma),
            b',' => (self.point, 0),
            _ => (self.point, self.comma + self.grouping_points),
        };
        (point + comma > 0).then_some(if comma > point { Decimal::Comma } else { Decimal::Point })
    }
}
