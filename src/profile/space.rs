//! The messages of `xplane.proto`, checked and read in one pass, with their strings borrowed.

use super::Keyed;
use crate::interrupt;
use crate::proto::{
    ProfilerXEvent, ProfilerXEventMetadata, ProfilerXLine, ProfilerXPlane,
    ProfilerXPlaneEventMetadataEntry, ProfilerXPlaneStatMetadataEntry, ProfilerXSpace,
    ProfilerXStat, ProfilerXStatMetadata,
};
use crate::tree::{Part, inspect_padded as inspect};
use crate::wire::{Payload, Record, records};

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
    pub lines: Vec<Part<'a>>,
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

fn text(checked: Part<'_>) -> &str {
    simdutf8::basic::from_utf8(checked.bytes()).expect("a checked string")
}

/// Whether the bytes are sound down to the lines, and have a plane of a host or a device.
pub fn is_likely(bytes: &[u8]) -> bool {
    let mut found = false;
    let mut names = |number, name: Part| {
        let name = name.bytes();
        let is_known = name.starts_with(b"/host:") || name.starts_with(b"/device:");
        found |= number == field::NAME && is_known;
        Some(())
    };
    // A large message of another type has far more records than a profile has planes.
    let mut planes = records(bytes).take(16);
    let is_plane = |record: Record| match record.payload {
        Payload::Bytes(plane) if record.number == field::PLANES => {
            inspect(Part::new(plane), &mut names, |_: &ProfilerXPlane| ()).is_some()
        }
        _ => record.number <= field::HOSTNAMES,
    };
    planes.all(is_plane) && found
}

impl<'a> Space<'a> {
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let (mut hostname, mut planes) = (None, Vec::new());
        let parts = |number, part| {
            interrupt::check_at(planes.len());
            match number {
                field::PLANES => planes.push(Plane::read(part)?),
                field::HOSTNAMES => hostname = hostname.or(Some(text(part))),
                _ => {}
            }
            Some(())
        };
        inspect(Part::new(bytes), parts, |_: &ProfilerXSpace| ())?;
        Some(Self { hostname, planes })
    }
}

impl<'a> Plane<'a> {
    fn read(bytes: Part<'a>) -> Option<Self> {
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
            Some(())
        };
        inspect(bytes, parts, |_: &ProfilerXPlane| ())?;
        Some(Self {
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

fn read_kind(entry: Part<'_>) -> Option<(i64, Kind<'_>)> {
    let mut kind = Kind::default();
    let mut parts = |number, part| {
        match number {
            field::NAME => kind.name = text(part),
            field::KIND_DISPLAY_NAME => kind.display_name = text(part),
            field::KIND_STATS => kind.stats.push(Stat::read(part)?),
            _ => {}
        }
        Some(())
    };
    let value = |_, value| inspect(value, &mut parts, |_: &ProfilerXEventMetadata| ());
    let id = inspect(entry, value, |entry: &ProfilerXPlaneEventMetadataEntry| {
        entry.key
    })?;
    Some((id, kind))
}

fn read_stat_name(entry: Part<'_>) -> Option<(i64, &str)> {
    let mut name = "";
    let mut parts = |number, part| {
        if number == field::NAME {
            name = text(part);
        }
        Some(())
    };
    let value = |_, value| inspect(value, &mut parts, |_: &ProfilerXStatMetadata| ());
    let id = inspect(entry, value, |entry: &ProfilerXPlaneStatMetadataEntry| {
        entry.key
    })?;
    Some((id, name))
}

impl<'a> Stat<'a> {
    /// Out of line, since most stats are only checked.
    #[inline(never)]
    fn push(bytes: Part<'a>, stats: &mut Vec<Self>) -> Option<()> {
        Self::read(bytes).map(|stat| stats.push(stat))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn read(bytes: Part<'a>) -> Option<Self> {
        let mut lent = Value::Unset;
        let parts = |number, part: Part<'a>| {
            lent = match number {
                field::STR_VALUE => Value::Text(text(part)),
                _ => Value::Bytes(part.bytes()),
            };
            Some(())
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
        Some(Self { id, value })
    }
}

impl<'a> Line<'a> {
    /// Checks a line, and gives `each` every event, with those of its stats whose ids `wants` takes.
    #[inline]
    pub fn read(
        bytes: Part<'a>,
        wants: impl Fn(i64) -> bool,
        mut each: impl FnMut(Event, &[Stat<'a>]),
    ) -> Option<Self> {
        let (mut name, mut display_name) = ("", "");
        let (mut stats, mut count) = (Vec::new(), 0);
        let (id, timestamp_ns) = inspect(
            bytes,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |number, part| {
                match number {
                    field::EVENTS => {
                        count += 1;
                        if count % 4096 == 0 {
                            interrupt::check();
                        }
                        stats.clear();
                        let event = Event::read(part, &wants, &mut stats)?;
                        each(event, &stats);
                    }
                    field::NAME => name = text(part),
                    _ => display_name = text(part),
                }
                Some(())
            },
            |line: &ProfilerXLine| (line.id, line.timestamp_ns),
        )?;
        Some(Self {
            id,
            name: if name.is_empty() { display_name } else { name },
            timestamp_ns,
        })
    }
}

impl Event {
    // Forced, here and above, so that what nobody wants is not decoded: the "profiles" benchmarks.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn read<'a>(
        bytes: Part<'a>,
        wants: impl Fn(i64) -> bool,
        stats: &mut Vec<Stat<'a>>,
    ) -> Option<Self> {
        inspect(
            bytes,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |_, part| {
                let id = |stat: &ProfilerXStat| stat.metadata_id;
                if wants(inspect(part, |_, _| Some(()), id)?) {
                    Stat::push(part, stats)?;
                }
                Some(())
            },
            |event: &ProfilerXEvent| Self {
                kind: event.metadata_id,
                offset_ps: (event.num_occurrences.is_none()).then(|| event.offset_ps.unwrap_or(0)),
                duration_ps: event.duration_ps,
            },
        )
    }
}
