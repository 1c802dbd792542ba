//! The SDK, natively. The standard plugins' tests take it through the sandbox.

use std::collections::BTreeMap;

use millrace_plugin::{types::*, *};

struct Length {
    text: Input<Text>,
    length: Output<Int32>,
    calls: usize,
}

impl Map for Length {
    fn open(setup: &mut Setup) -> Result<Self> {
        Ok(Self { text: setup.read("text")?, length: setup.write("length"), calls: 0 })
    }

    fn map(&mut self, batch: &Batch, out: &mut Rows) -> Result<()> {
        out.try_map(self.length, batch.get(self.text), |text| {
            self.calls += 1;
            if text == Some("bad") {
                Err("it is bad")
            } else {
                Ok(text.map(|text| (text.len() * 10 + self.calls) as i32))
            }
        })
    }
}

#[test]
fn a_map_works_once_for_each_used_entry_and_blames_the_first_row() {
    let entries = Column::of::<Text>([Some("abc"), None, Some("bad")]);
    let input = [("text", entries.clone().with_keys(vec![0, 1, 0, 0]))];
    let mut step = Step::map::<Length>(Setup::for_columns(&input)).unwrap();
    let pieces = step.run(&input).unwrap();
    let lengths: Vec<_> = pieces[0].rows().columns()[0].reader::<Int32>().unwrap().iter().collect();
    assert_eq!(lengths, [Some(31), None, Some(31), Some(31)]);
    let error = step.run(&[("text", entries.with_keys(vec![1, 0, 0, 2, 2]))]).unwrap_err();
    assert_eq!(error, Error::row(3, "it is bad"));
}

#[test]
fn a_missing_or_mistyped_column_is_explained() {
    let open = |name, column| Step::map::<Length>(Setup::for_columns(&[(name, column)])).err().unwrap();
    let missing = Error::settings("the input has no column `text`; the closest is `Test`");
    assert_eq!(open("Test", Column::new(Type::Text)), missing);
    let mistyped = Error::settings("column `text` is text[], but the plugin needs text");
    assert_eq!(open("text", Column::new(Type::Text.array())), mistyped);
}

struct Repeat(Input<Int32>, Output<Array<Int32>>);

impl Transform for Repeat {
    fn open(setup: &mut Setup) -> Result<Self> {
        Ok(Self(setup.read("n")?, setup.write("copy")))
    }

    fn transform(&mut self, batch: &Batch, out: &mut Rows) -> Result<()> {
        for (row, n) in batch.get(self.0).iter().enumerate() {
            let Some(n) = n else {
                out.begin_row(row);
                continue;
            };
            for copy in 0..n {
                out.begin_row(row);
                out.push(self.1, vec![Some(copy), None]);
            }
        }
        Ok(())
    }
}

#[test]
fn a_large_result_comes_in_pieces_and_an_uneven_one_is_an_error() {
    let input = [("n", Column::of::<Int32>([2, 0, 40_000]))];
    let mut step = Step::transform::<Repeat>(Setup::for_columns(&input)).unwrap();
    let pieces = step.run(&input).unwrap();
    assert_eq!(pieces.iter().map(|piece| piece.rows().rows()).collect::<Vec<_>>(), [32_768, 7234]);
    assert_eq!(pieces[0].rows().origins()[..3], [0, 0, 2]);
    let first = pieces[1].rows().columns()[0].reader::<Array<Int32>>().unwrap().get(0).unwrap();
    assert_eq!(first.iter().collect::<Vec<_>>(), [Some(32_766), None]);

    let error = step.run(&[("n", Column::of::<Int32>([Some(1), None]))]).unwrap_err();
    assert_eq!(error, Error::other("column `copy` got 1 values for 2 rows"));
}

/// Writes one group a call.
struct Product {
    input: Input<Int64>,
    odd: Output<Bool>,
    product: Output<Int64>,
    groups: BTreeMap<bool, i64>,
}

impl Aggregator for Product {
    fn open(setup: &mut Setup) -> Result<Self> {
        let (odd, product) = (setup.key("odd"), setup.merged("product", Merge::Plugin));
        Ok(Self { input: setup.read("n")?, odd, product, groups: BTreeMap::new() })
    }

    fn push(&mut self, batch: &Batch) -> Result<()> {
        batch.get(self.input).iter().flatten().for_each(|n| *self.groups.entry(n % 2 == 1).or_insert(1) *= n);
        Ok(())
    }

    fn flush(&mut self, out: &mut Rows) -> Result<()> {
        if let Some((odd, product)) = self.groups.pop_first() {
            out.push(self.odd, odd);
            out.push(self.product, product);
            out.more_to_come();
        }
        Ok(())
    }

    fn merge(&mut self, stored: &Rows, fresh: &Rows, out: &mut Rows) -> Result<()> {
        for (a, b) in stored.get(self.product).iter().zip(fresh.get(self.product).iter()) {
            out.push(self.product, a.unwrap_or(1) * b.unwrap_or(1));
        }
        Ok(())
    }
}

#[test]
fn an_aggregator_flushes_until_it_is_done_and_merges_its_own_columns() {
    let input = [("n", Column::of::<Int64>([2, 3, 4, 5]))];
    let mut step = Step::aggregator::<Product>(Setup::for_columns(&input)).unwrap();
    let pieces: Vec<_> = step.run(&input).unwrap().iter().map(|piece| piece.rows().columns().to_vec()).collect();
    let row = |odd, product| [Column::of::<Bool>([odd]), Column::of::<Int64>([product])];
    assert_eq!(pieces, [row(false, 8), row(true, 15)]);
    let merged = step.merge(vec![Column::of::<Int64>([Some(8), None])], vec![Column::of::<Int64>([2, 3])]);
    assert_eq!(merged.unwrap(), [Column::of::<Int64>([16, 3])]);
}

#[test]
fn bits_and_intervals_have_the_layout_of_the_contract() {
    let bits = [true, false, true, true, false, false, false, false, true];
    let column = Column::of::<Bits>([&bits[..]]);
    assert_eq!(column.raw(0).unwrap(), [7, 0b1011_0000, 0b1000_0000]);
    assert_eq!(column.reader::<Bits>().unwrap().get(0).unwrap().iter().collect::<Vec<_>>(), bits);

    let interval = IntervalValue { months: -1, days: 2, microseconds: -3 };
    let column = Column::of::<Interval>([interval]);
    assert_eq!(
        column.raw(0).unwrap(),
        [&(-1i32).to_le_bytes()[..], &2i32.to_le_bytes(), &(-3i64).to_le_bytes()].concat()
    );
    assert_eq!(column.reader::<Interval>().unwrap().get(0), Some(interval));
}

#[test]
fn decimals_compare_by_value() {
    let ranks =
        ["-Infinity", "-10 -1e1", "-9.99", "0 -0.00 0e5", "1e-30", "0.5 .50 5E-1", "1 1.0 +01.", "Infinity", "NaN"];
    let all: Vec<_> = (0..).zip(ranks).flat_map(|(rank, same)| same.split(' ').map(move |text| (rank, text))).collect();
    let identity = |text| Column::of::<Numeric>([text]).identity(0, &mut Vec::new()).unwrap().to_vec();
    for (&(a_rank, a), &(b_rank, b)) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
        let [x, y] = [a, b].map(|text| Decimal::parse(text.as_bytes()).unwrap());
        assert_eq!((x.cmp(&y), identity(a) == identity(b)), (i32::cmp(&a_rank, &b_rank), a_rank == b_rank), "{a} {b}");
    }
    assert!(["", ".", "-", "1e", "1.2.3", "nan"].iter().all(|text| Decimal::parse(text.as_bytes()).is_none()));
}

#[cfg(feature = "arrow")]
#[test]
fn columns_survive_arrow() {
    for column in [
        Column::of::<Bool>([Some(true), None, Some(false)]),
        Column::of::<Int16>([Some(-1), None, Some(3)]),
        Column::of::<Timestamptz>([1, 2, i64::MAX]),
        Column::of::<Uuid>([None, Some([7; 16]), Some([8; 16])]),
        Column::of::<Bytes>([vec![1], vec![], vec![2, 3]]),
        Column::of::<Array<Text>>([Some(vec![Some("é")]), None, Some(vec![None, Some("")])]),
    ] {
        let ty = column.ty();
        assert_eq!(column.to_arrow().data_type(), &ty.to_arrow());
        assert_eq!(Column::from_arrow(ty, &column.to_arrow().slice(1, 2)).unwrap(), column.take(1..3));
        let encoded = column.clone().with_keys(vec![2, 2, 1]);
        let decoded = Column::from_arrow(ty, &encoded.to_arrow_dictionary()).unwrap();
        assert_eq!(&decoded.to_arrow(), &column.take([2, 2, 1]).to_arrow());
        assert!(Column::from_arrow(Type::Date, &column.to_arrow()).is_err());
    }
}

/// Numbers each group's rows, and ends the group with a row for their count.
struct Numbered {
    n: Output<Int64>,
    seen: i64,
}

impl Ordered for Numbered {
    fn open(setup: &mut Setup) -> Result<Self> {
        setup.group_by("user")?;
        setup.order_by("at")?;
        Ok(Self { n: setup.key("n"), seen: 0 })
    }

    fn begin_group(&mut self) {
        self.seen = 0;
    }

    fn push(&mut self, _: &Batch, rows: std::ops::Range<usize>, out: &mut Rows) -> Result<()> {
        for _ in rows {
            self.seen += 1;
            out.push(self.n, self.seen);
        }
        Ok(())
    }

    fn end_group(&mut self, out: &mut Rows) -> Result<()> {
        out.push(self.n, -self.seen);
        Ok(())
    }
}

#[test]
fn an_ordered_step_follows_groups_across_batches_and_writes_their_values() {
    let users = |names: &[Option<&str>]| Column::of::<Text>(names.iter().copied());
    let input = [("user", users(&[Some("a"), Some("a"), None])), ("at", Column::of::<Int32>([1, 2, 1]))];
    let mut step = Step::ordered::<Numbered>(Setup::for_columns(&input)).unwrap();
    assert_eq!(step.plan().key, ["user", "n"]);
    assert_eq!(step.plan().reads, ["user"]);
    let shown = |pieces: Vec<Piece>| {
        let rows = pieces.iter().flat_map(|piece| {
            let [user, n] = piece.rows().columns() else { panic!("there are two columns") };
            user.reader::<Text>().unwrap().iter().zip(n.reader::<Int64>().unwrap().iter())
        });
        rows.map(|(user, n)| format!("{}{}", user.unwrap_or("_"), n.unwrap())).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(shown(step.run(&input).unwrap()), "a1 a2 a-2 _1 _-1");

    // The marks decide, not the values: `A` continues a group, and the second `b` starts one.
    step.push(&Batch::new(1, vec![users(&[Some("a")]), Column::of::<Bool>([true])])).unwrap();
    let marks = Column::of::<Bool>([true, false]).with_keys(vec![1, 0, 0]);
    step.push(&Batch::new(3, vec![users(&[Some("A"), Some("b"), Some("b")]), marks])).unwrap();
    step.flush();
    let pieces = std::iter::from_fn(|| step.next_piece().unwrap()).collect();
    assert_eq!(shown(pieces), "a1 a2 a-2 b1 b-1 b1 b-1");
}
