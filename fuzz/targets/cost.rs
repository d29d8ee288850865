//! Every analysis of a cost graph, a trace or a profile gives a result or an error.
#![no_main]

use std::num::NonZeroUsize;

use tfcodec::cost::{Clock, Graph, Grouping, Input, Inputs, Measure};
use tfcodec::files::{Contents, Name};
use tfcodec::proto::{CostGraphDef, ProfilerXSpace, RunMetadata};
use tfcodec::tree::{Described, Options, validate};
use tfcodec::wire::records;

/// The bytes as each type that they are valid for, taken as this many steps.
fn graphs(bytes: &[u8], steps: usize) -> impl Iterator<Item = Graph> {
    let types = [
        CostGraphDef::descriptor(),
        RunMetadata::descriptor(),
        ProfilerXSpace::descriptor(),
    ];
    types.into_iter().filter_map(move |ty| {
        validate(ty, bytes, Options::default()).ok()?;
        let input = Input::new(Name::default(), ty, Contents::new(bytes.to_vec()));
        let inputs = Inputs {
            steps: vec![input; steps],
            ..Inputs::default()
        };
        Graph::read(&inputs, Some(1)).ok()
    })
}

fn analyse(graph: &Graph) {
    for fault in graph.check() {
        assert!(!fault.message(graph).is_empty());
    }
    assert_eq!(graph.nodes_table().num_rows(), graph.len());
    graph.edges_table();
    graph.outputs_table();
    let executions = graph.executions_table().num_rows();
    assert_eq!(graph.timeline_table(true).num_rows(), executions);
    let scope = Grouping::Scope(NonZeroUsize::MIN);
    for (_, measure) in Measure::NAMED {
        for grouping in [Grouping::Node, Grouping::Device, Grouping::Op, scope] {
            if let Ok((groups, total)) = graph.top(graph.len(), measure, grouping) {
                assert_eq!(groups.iter().map(|group| group.value).sum::<i128>(), total);
            }
        }
    }
    for clock in [Clock::Time, Clock::ComputeCost] {
        if let Ok(path) = graph.critical_path(clock, None) {
            assert!(
                path.step
                    .is_none_or(|(_, wall_time)| path.cost <= wall_time)
            );
            let slack = graph.slack_by_name(clock, None).expect("as for the path");
            assert!(slack.iter().all(|(_, slack)| *slack >= 0));
        }
    }
    if let Ok(memory) = graph.peak_memory(None) {
        assert_eq!(memory.schedule.len(), graph.len());
        let backwards: Vec<_> = memory.schedule.iter().rev().copied().collect();
        let _ = graph.peak_memory(Some(&backwards));
        let _ = graph.peak_memory(Some(&memory.schedule));
    }
    if let Ok(saved) = graph.to_message() {
        validate(CostGraphDef::descriptor(), &saved, Options::default()).expect("our own message");
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for whole in graphs(input, 1) {
        analyse(&whole);
        let first = records(input)
            .next()
            .map_or(0, |record| record.encoded.len());
        for part in graphs(&input[first..], 2) {
            let _ = (
                whole.diff(&part, Clock::Time),
                part.diff(&whole, Clock::Time),
            );
        }
    }
});
