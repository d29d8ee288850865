//! The messages of `xplane.proto`, checked and read in one pass, with their strings borrowed.

use super::Keyed;
use crate::interrupt;
use crate::proto::{
    ProfilerXEvent, ProfilerXEventMetadata, ProfilerXLine, ProfilerXPlane,
    ProfilerXPlaneEventMetadataEntry, ProfilerXPlaneStatMetadataEntry, ProfilerXSpace,
    ProfilerXStat, ProfilerXStatMetadata,
};
use crate::tree::inspect;
use crate::wire::Fault;

/// The numbers of the strings and submessages that are read here.
mod field {
    pub const PLANES: u32 = 1;
    pub const HOSTNAMES: u32 = 4;
    /// Of a plane, a line and both kinds of metadata.
    pub const NAME: u32 = 2;
    pub const LINES: u32 = 3;
    pub const EVENT_METADATA: u32 = 4;
    pub const STAT_METADATA: u32 = 5;
    pub const PLANE_STATS: u32 = 6;
    pub const EVENTS: u32 = 4;
    pub const LINE_DISPLAY_NAME: u32 = 11;
    pub const KIND_DISPLAY_NAME: u32 = 4;
    pub const KIND_STATS: u32 = 5;
    pub const STR_VALUE: u32 = 5;
}

pub(super) struct Space<'a> {
    pub hostname: Option<&'a str>,
    pub planes: Vec<Plane<'a>>,
}

pub struct Plane<'a> {
    pub name: &'a str,
    /// Not checked yet: see [`Line::read`].
    pub lines: Vec<&'a [u8]>,
    pub kinds: Keyed<Kind<'a>>,
    /// These are also the strings that stats refer to.
    pub stat_names: Keyed<&'a str>,
    pub stats: Vec<Stat<'a>>,
}

/// An `XEventMetadata`: what all the events of one name share.
#[derive(Default)]
pub struct Kind<'a> {
    pub name: &'a str,
    pub display_name: &'a str,
    pub stats: Vec<Stat<'a>>,
}

pub struct Line<'a> {
    pub id: i64,
    pub name: &'a str,
    pub timestamp_ns: i64,
}

#[derive(Clone, Copy)]
pub struct Event {
    /// An id in the plane's `kinds`.
    pub kind: i64,
    /// From the line's timestamp. An event that sums up many others has none.
    pub offset_ps: Option<i64>,
    pub duration_ps: i64,
}

#[derive(Clone, Copy)]
pub struct Stat<'a> {
    /// An id in the plane's `stat_names`.
    pub id: i64,
    pub value: Value<'a>,
}

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Unset,
    Int(i64),
    Uint(u64),
    Double(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// The string with this id in the plane's `stat_names`.
    Ref(i64),
}

impl Value<'_> {
    /// Producers write one stat now signed and now unsigned, with the same bits.
    #[inline]
    pub fn integer(self) -> Option<i64> {
        match self {
            Self::Int(value) => Some(value),
            Self::Uint(value) => Some(value as i64),
            _ => None,
        }
    }
}

fn text(checked: &[u8]) -> &str {
    simdutf8::basic::from_utf8(checked).expect("a checked string")
}

/// Whether the bytes are sound down to the lines, and have a plane of a host or a device.
pub fn is_likely(bytes: &[u8]) -> bool {
    let mut found = false;
    let mut names = |number, name: &[u8]| {
        let is_known = name.starts_with(b"/host:") || name.starts_with(b"/device:");
        found |= number == field::NAME && is_known;
        Ok(())
    };
    // A large message of another type has far more records than a profile has planes.
    let mut planes = crate::wire::records(bytes).take(16);
    let is_plane = |record: crate::wire::Record| match record.payload {
        crate::wire::Payload::Bytes(plane) if record.number == field::PLANES => {
            inspect(plane, &mut names, |_: &ProfilerXPlane| ()).is_ok()
        }
        _ => record.number <= field::HOSTNAMES,
    };
    planes.all(is_plane) && found
}

impl<'a> Space<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, Fault> {
        let (mut hostname, mut planes) = (None, Vec::new());
        let parts = |number, part| {
            interrupt::check_at(planes.len());
            match number {
                field::PLANES => planes.push(Plane::read(part)?),
                field::HOSTNAMES => hostname = hostname.or(Some(text(part))),
                _ => {}
            }
            Ok(())
        };
        inspect(bytes, parts, |_: &ProfilerXSpace| ())?;
        Ok(Self { hostname, planes })
    }
}

impl<'a> Plane<'a> {
    fn read(bytes: &'a [u8]) -> Result<Self, Fault> {
        let (mut name, mut lines, mut stats) = ("", Vec::new(), Vec::new());
        let (mut kinds, mut stat_names) = (Vec::new(), Vec::new());
        let parts = |number, part| {
            interrupt::check_at(kinds.len() + stat_names.len());
            match number {
                field::NAME => name = text(part),
                field::LINES => lines.push(part),
                field::EVENT_METADATA => kinds.push(read_kind(part)?),
                field::STAT_METADATA => stat_names.push(read_stat_name(part)?),
                field::PLANE_STATS => stats.push(Stat::read(part)?),
                _ => {}
            }
            Ok(())
        };
        inspect(bytes, parts, |_: &ProfilerXPlane| ())?;
        Ok(Self {
            name,
            lines,
            kinds: Keyed::new(kinds),
            stat_names: Keyed::new(stat_names),
            stats,
        })
    }

    /// A string, whether it is held or referred to.
    #[inline]
    pub fn text(&self, value: Value<'a>) -> Option<&'a str> {
        match value {
            Value::Text(text) => Some(text),
            Value::Ref(id) => self.stat_names.get(id).copied(),
            _ => None,
        }
    }

    /// The value of the stat with this name, among some of this plane's.
    pub fn find(&self, stats: &[Stat<'a>], name: &str) -> Option<Value<'a>> {
        let is_named = |stat: &&Stat| self.stat_names.get(stat.id) == Some(&name);
        stats.iter().rfind(is_named).map(|stat| stat.value)
    }
}

fn read_kind(entry: &[u8]) -> Result<(i64, Kind<'_>), Fault> {
    let mut kind = Kind::default();
    let mut parts = |number, part| {
        match number {
            field::NAME => kind.name = text(part),
            field::KIND_DISPLAY_NAME => kind.display_name = text(part),
            field::KIND_STATS => kind.stats.push(Stat::read(part)?),
            _ => {}
        }
        Ok(())
    };
    let value = |_, value| inspect(value, &mut parts, |_: &ProfilerXEventMetadata| ());
    let id = inspect(entry, value, |entry: &ProfilerXPlaneEventMetadataEntry| {
        entry.key
    })?;
    Ok((id, kind))
}

fn read_stat_name(entry: &[u8]) -> Result<(i64, &str), Fault> {
    let mut name = "";
    let mut parts = |number, part| {
        if number == field::NAME {
            name = text(part);
        }
        Ok(())
    };
    let value = |_, value| inspect(value, &mut parts, |_: &ProfilerXStatMetadata| ());
    let id = inspect(entry, value, |entry: &ProfilerXPlaneStatMetadataEntry| {
        entry.key
    })?;
    Ok((id, name))
}

impl<'a> Stat<'a> {
    #[inline(always)]
    fn read(bytes: &'a [u8]) -> Result<Self, Fault> {
        let mut lent = Value::Unset;
        let parts = |number, part| {
            lent = match number {
                field::STR_VALUE => Value::Text(text(part)),
                _ => Value::Bytes(part),
            };
            Ok(())
        };
        let (id, number) = inspect(bytes, parts, |stat: &ProfilerXStat| {
            let number = (stat.uint64_value.map(Value::Uint))
                .or(stat.int64_value.map(Value::Int))
                .or(stat.ref_value.map(|id| Value::Ref(id as i64)))
                .or(stat.double_value.map(f64::from_bits).map(Value::Double));
            (stat.metadata_id, number)
        })?;
        // A string that came after a number has cleared it.
        let value = number.unwrap_or(lent);
        Ok(Self { id, value })
    }
}

impl<'a> Line<'a> {
    /// Checks a line, and gives `each` every event with its own stats.
    #[inline]
    pub fn read(bytes: &'a [u8], mut each: impl FnMut(Event, &[Stat<'a>])) -> Result<Self, Fault> {
        let (mut name, mut display_name) = ("", "");
        let (mut stats, mut count) = (Vec::new(), 0);
        let parts = |number, part| {
            match number {
                field::NAME => name = text(part),
                field::LINE_DISPLAY_NAME => display_name = text(part),
                _ => {
                    debug_assert_eq!(number, field::EVENTS);
                    count += 1;
                    interrupt::check_at(count);
                    stats.clear();
                    let event = Event::read(part, &mut stats)?;
                    each(event, &stats);
                }
            }
            Ok(())
        };
        let (id, timestamp_ns) = inspect(bytes, parts, |line: &ProfilerXLine| {
            (line.id, line.timestamp_ns)
        })?;
        Ok(Self {
            id,
            name: if name.is_empty() { display_name } else { name },
            timestamp_ns,
        })
    }
}

impl Event {
    #[inline(always)]
    fn read<'a>(bytes: &'a [u8], stats: &mut Vec<Stat<'a>>) -> Result<Self, Fault> {
        let parts = |_, stat| Stat::read(stat).map(|stat| stats.push(stat));
        inspect(bytes, parts, |event: &ProfilerXEvent| Self {
            kind: event.metadata_id,
            offset_ps: (event.num_occurrences.is_none()).then(|| event.offset_ps.unwrap_or(0)),
            duration_ps: event.duration_ps,
        })
    }
}
