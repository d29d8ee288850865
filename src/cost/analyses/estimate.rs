//! An estimate of each device's memory in use, over a schedule that runs one node at a time.

use std::cmp::Reverse;

use super::buffers::{self, Buffer, Life};
use super::memory::{DevicePeak, LiveTensor};
use crate::cost::model::{Graph, NONE, Row};

impl Graph {
    /// `schedule` is a whole, valid order of a graph without bad references or ports.
    pub(super) fn estimate(&self, schedule: &[Row]) -> Vec<DevicePeak> {
        let buffers = buffers::trace(self, schedule);
        let device = |name: &String| DevicePeak {
            device: name.clone(),
            ..DevicePeak::default()
        };
        let mut devices: Vec<_> = self.nodes.devices.iter().map(device).collect();
        for buffer in &buffers {
            let device = &mut devices[buffer.device as usize];
            match buffer.life {
                Life::Hidden => device.hidden_variables += 1,
                _ if buffer.size < 0 => device.unknown_sizes += 1,
                Life::Persistent => device.persistent += i128::from(buffer.size),
                Life::Step => {}
            }
        }
        self.sweep(schedule, &buffers, &mut devices);
        for buffer in buffers.iter().filter(|buffer| buffer.size > 0) {
            let device = &mut devices[buffer.device as usize];
            let persistent = buffer.life != Life::Step;
            if persistent || (buffer.first..=buffer.last).contains(&device.step) {
                device.tensors.push(LiveTensor {
                    row: buffer.row,
                    port: Some(buffer.port).filter(|port| *port != NONE),
                    bytes: buffer.size,
                    persistent,
                });
            }
        }
        let mut is_real = self.real_devices().into_iter();
        devices.retain(|device| {
            let has_memory = !device.row.is_some_and(|row| self.is_in_channel(row));
            (is_real.next() == Some(true) && has_memory)
                || (device.peak > Some(0) && self.nodes.figures.is_some())
        });
        devices.sort_by(|a, b| a.device.cmp(&b.device));
        for device in &mut devices {
            device.tensors.sort_by_key(|tensor| Reverse(tensor.bytes));
            let lacks_sizes =
                device.unknown_sizes + device.hidden_variables > 0 || buffers.is_empty();
            device.peak = device.peak.filter(|peak| *peak > 0 || !lacks_sizes);
        }
        devices
    }

    /// Fills in each device's timeline and peak. `buffers` are in the order of their first steps.
    fn sweep(&self, schedule: &[Row], buffers: &[Buffer], devices: &mut [DevicePeak]) {
        // The buffers that end at each step, as lists threaded through `next_ending`.
        let (mut ending, mut next_ending) = (vec![NONE; schedule.len()], vec![NONE; buffers.len()]);
        let mut in_use: Vec<_> = devices.iter().map(|device| device.persistent).collect();
        let transient = buffers
            .iter()
            .zip(0..)
            .filter(|(buffer, _)| buffer.life == Life::Step);
        let mut transient = transient.peekable();
        for (&row, step) in schedule.iter().zip(0..) {
            while let Some((buffer, index)) = transient.next_if(|(buffer, _)| buffer.first == step)
            {
                in_use[buffer.device as usize] += i128::from(buffer.bytes());
                let list = &mut ending[buffer.last as usize];
                next_ending[index as usize] = std::mem::replace(list, index);
            }
            let number = self.nodes.device[row as usize] as usize;
            let (device, temporary) = (&mut devices[number], self.nodes.temporary(row));
            let bytes = in_use[number] + i128::from(temporary);
            device.timeline.push((step, bytes));
            if Some(bytes) > device.peak {
                (device.peak, device.temporary) = (Some(bytes), temporary);
                (device.row, device.step) = (Some(row), step);
            }
            let mut index = ending[step as usize];
            while let Some(buffer) = buffers.get(index as usize) {
                in_use[buffer.device as usize] -= i128::from(buffer.bytes());
                index = next_ending[index as usize];
            }
        }
    }
}
