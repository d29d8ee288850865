//! Pairing each Send with its Recv, since no edge of a cost graph joins two partitions.

use foldhash::HashMap;

use super::names::Numbered;
use super::{Fault, FaultKind, Graph, NONE, Row};

/// The Send of each Recv.
pub fn pair(graph: &Graph, faults: &mut Vec<Fault>) -> Vec<Row> {
    let mut senders = vec![NONE; graph.len()];
    by_key(graph, &mut senders, faults);
    by_name(graph, &mut senders, faults);
    senders
}

fn by_key(graph: &Graph, senders: &mut [Row], faults: &mut Vec<Fault>) {
    let endpoints = &graph.wiring().endpoints;
    let mut ends = HashMap::<_, [Vec<Row>; 2]>::default();
    for end in endpoints {
        ends.entry(&end.key).or_default()[usize::from(end.sends)].push(end.row);
    }
    for end in endpoints {
        let [recvs, sends] = &ends[&end.key];
        match (&recvs[..], &sends[..]) {
            ([recv], [send]) => senders[*recv as usize] = *send,
            _ if end.sends => faults.push(Fault::new(FaultKind::UnpairedSend, [end.row], 0)),
            _ => faults.push(Fault::new(FaultKind::UnpairedRecv, [end.row], 0)),
        }
    }
}

/// TensorFlow names a Send `X/_N` and its Recv `X/_N+1`, or the like. Other writers set `is_final` on other
/// nodes, so it takes both the flag and such a name to make a Send.
fn by_name(graph: &Graph, senders: &mut [Row], faults: &mut Vec<Fault>) {
    let partitioned = &graph.wiring().partitioned;
    let undefined = || (graph.rows()).filter(|row| partitioned.get(*row as usize) != Some(&true));
    let is_final = |row: &Row| graph.nodes.is_final(*row);
    let named = |row| Some((row, Numbered::of(graph.name(row))?));
    let may_send = |row: &Row| graph.op(*row).is_none_or(|op| op.ends_with("Send"));
    let sends = undefined().filter(is_final).filter(may_send);
    let sends: Vec<_> = sends.filter_map(named).collect();
    if sends.is_empty() {
        return;
    }
    // A name that two nodes have pairs with neither.
    let mut recvs = HashMap::<_, Option<Row>>::default();
    let candidates =
        undefined().filter(|row| !is_final(row) && graph.wiring().inputs.of(*row).is_empty());
    for (row, name) in candidates.filter_map(named) {
        let entry = recvs.entry(name);
        entry.and_modify(|recv| *recv = None).or_insert(Some(row));
    }
    for (send, name) in sends {
        let recv = recvs.remove(&name.next()).flatten();
        // Copies between a device's own memory and its host's are named `n/_N`.
        match recv.filter(|recv| name.stem == "n" || graph.device(*recv) != graph.device(send)) {
            Some(recv) => senders[recv as usize] = send,
            None => faults.push(Fault::new(FaultKind::UnpairedSend, [send], 0)),
        }
    }
}
