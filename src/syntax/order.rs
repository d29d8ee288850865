//! The order in which maps are printed.

use smallvec::SmallVec;

use crate::reflect::{Item, View};
use crate::schema::Field;
use crate::wire::Scalar;

pub type Entries<'a> = SmallVec<[(Scalar<&'a [u8]>, Item<'a>); 8]>;

/// Fills `entries`, which must be empty, with those of a map, by rising key.
#[inline]
pub fn sort_entries<'a>(view: View<'a>, map: &'a Field, entries: &mut Entries<'a>) {
    let sign = u64::from(map.map_key().kind.is_signed()) << 63;
    let order = |a: &Scalar<&[u8]>, b: &Scalar<&[u8]>| match (*a, *b) {
        (Scalar::Number(a), Scalar::Number(b)) => (a ^ sign).cmp(&(b ^ sign)),
        (Scalar::Bytes([a, ..]), Scalar::Bytes([b, ..])) if a != b => a.cmp(b),
        (Scalar::Bytes(a), Scalar::Bytes(b)) => a.cmp(b),
        _ => unreachable!("keys of one kind"),
    };
    view.for_each_entry(map, |key, value| entries.push((key, value)));
    if !entries.is_sorted_by(|a, b| order(&a.0, &b.0).is_lt()) {
        // The sort is stable, so of two with the same key the later is then kept.
        entries.reverse();
        entries.sort_by(|a, b| order(&a.0, &b.0));
        entries.dedup_by(|a, b| order(&a.0, &b.0).is_eq());
    }
}
