//! Every analysis of a valid cost graph gives a result or an error.
#![no_main]

use std::num::NonZeroUsize;

use tfcodec::cost::{Graph, Grouping, Measure};
use tfcodec::proto::{CostGraphDef, RunMetadata};
use tfcodec::tree::{Described, Options, validate};
use tfcodec::wire::records;

fn graph(bytes: &[u8]) -> Option<Graph> {
    [CostGraphDef::descriptor(), RunMetadata::descriptor()]
        .into_iter()
        .find_map(|ty| {
            validate(ty, bytes, Options::default()).ok()?;
            Graph::from_validated(ty, bytes)
                .ok()
                .filter(|it| !it.is_empty())
        })
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(whole) = graph(input) else { return };
    for fault in whole.check() {
        assert!(!fault.message(&whole).is_empty());
    }
    assert_eq!(whole.nodes_table().num_rows(), whole.len());
    whole.edges_table();
    whole.outputs_table();
    let scope = Grouping::Scope(NonZeroUsize::MIN);
    for (_, measure) in Measure::NAMED {
        for grouping in [Grouping::Node, Grouping::Device, Grouping::Op, scope] {
            if let Ok((groups, total)) = whole.top(whole.len(), measure, grouping) {
                assert_eq!(groups.iter().map(|it| it.value).sum::<i128>(), total);
            }
        }
    }
    if let Ok(path) = whole.critical_path() {
        assert!(path.rows.len() <= whole.len());
    }
    if let Ok(memory) = whole.peak_memory(None) {
        assert_eq!(memory.schedule.len(), whole.len());
        let backwards: Vec<_> = memory.schedule.iter().rev().copied().collect();
        let _ = whole.peak_memory(Some(&backwards));
        let _ = whole.peak_memory(Some(&memory.schedule));
    }
    let first = records(input).next().map_or(0, |it| it.encoded.len());
    if let Some(part) = graph(&input[first..]) {
        let _ = (whole.diff(&part), part.diff(&whole));
    }
});
