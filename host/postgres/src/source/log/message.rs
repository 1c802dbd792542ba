//! The messages of `pgoutput`, version 1, as far as they tell which rows changed.

use crate::source::Position;

#[derive(Debug, PartialEq)]
pub(super) enum Message<'a> {
    /// `commit` is where the transaction's commit record begins.
    Begin {
        commit: Position,
        xid: u32,
    },
    Commit {
        end: Position,
    },
    /// Comes before a table's first change, and again when it was altered. Each column has its name, and whether it
    /// is part of the replica identity.
    Relation {
        oid: u32,
        columns: Vec<(&'a [u8], bool)>,
    },
    Insert {
        oid: u32,
        new: Vec<Cell<'a>>,
    },
    /// There is no `old` if the replica identity has stayed as it was.
    Update {
        oid: u32,
        old: Option<Vec<Cell<'a>>>,
        new: Vec<Cell<'a>>,
    },
    Delete {
        oid: u32,
        old: Vec<Cell<'a>>,
    },
    Truncate,
    /// A type's name, or the like.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell<'a> {
    /// In an old row, also any column outside the replica identity.
    Null,
    /// A TOASTed value that an update left alone.
    Unchanged,
    Text(&'a [u8]),
}

impl<'a> Message<'a> {
    /// Gives `None` if the bytes end too soon or are out of place.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut rest = Reader(bytes);
        Some(match rest.byte()? {
            b'B' => {
                let commit = rest.position()?;
                let _time = rest.array::<8>()?;
                Self::Begin { commit, xid: rest.u32()? }
            }
            b'C' => {
                let _flags = rest.byte()?;
                let _start = rest.position()?;
                Self::Commit { end: rest.position()? }
            }
            b'R' => {
                let oid = rest.u32()?;
                let _schema = rest.name()?;
                let _name = rest.name()?;
                let _identity = rest.byte()?;
                let columns = rest.list(|rest| {
                    let flags = rest.byte()?;
                    let name = rest.name()?;
                    let _type = rest.array::<8>()?;
                    Some((name, flags & 1 == 1))
                });
                Self::Relation { oid, columns: columns? }
            }
            b'I' => Self::Insert { oid: rest.u32()?, new: rest.row(b"N")? },
            b'U' => {
                let oid = rest.u32()?;
                let old = if rest.0.starts_with(b"N") { None } else { Some(rest.row(b"KO")?) };
                Self::Update { oid, old, new: rest.row(b"N")? }
            }
            b'D' => Self::Delete { oid: rest.u32()?, old: rest.row(b"KO")? },
            b'T' => Self::Truncate,
            _ => Self::Other,
        })
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    fn position(&mut self) -> Option<Position> {
        self.array().map(i64::from_be_bytes).map(Position)
    }

    fn name(&mut self) -> Option<&'a [u8]> {
        let length = self.0.iter().position(|&byte| byte == 0)?;
        Some(&self.0.split_off(..=length)?[..length])
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..u16::from_be_bytes(self.array()?)).map(|_| item(self)).collect()
    }

    fn row(&mut self, tags: &[u8]) -> Option<Vec<Cell<'a>>> {
        self.byte().filter(|tag| tags.contains(tag))?;
        self.list(|rest| match rest.byte()? {
            b'n' => Some(Cell::Null),
            b'u' => Some(Cell::Unchanged),
            b't' => {
                let length = rest.u32()? as usize;
                rest.0.split_off(..length).map(Cell::Text)
            }
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_update_is_read_whole_or_not_at_all() {
        let bytes = b"U\0\0\x40\x01K\0\x02t\0\0\0\x017nN\0\x02t\0\0\0\x0242u";
        let old = vec![Cell::Text(b"7"), Cell::Null];
        let new = vec![Cell::Text(b"42"), Cell::Unchanged];
        assert_eq!(Message::parse(bytes), Some(Message::Update { oid: 16_385, old: Some(old), new }));
        for length in 0..bytes.len() {
            assert_eq!(Message::parse(&bytes[..length]), None, "{length}");
        }
    }
}
