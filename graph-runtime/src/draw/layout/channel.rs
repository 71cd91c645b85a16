//! Routes links across the space between two layers, so that lines overlap only where they share a port.

use std::collections::{BTreeMap, BTreeSet};

/// A link's columns in the layers above and below.
#[derive(Clone, Copy)]
pub(super) struct Hop {
    pub(super) top: i32,
    pub(super) bottom: i32,
}

/// The horizontal lines between two layers. Each is on a track, which is a row counted from the top.
pub(super) struct Channel {
    /// Whether the blocks, and so the shared ports, are in the layer above.
    forks: bool,
    /// By the column that their hops share.
    nets: BTreeMap<i32, Net>,
    /// The first column, last column and track of each line so far.
    lines: Vec<(i32, i32, i32)>,
}

/// Hops that share a port, and so a line.
#[derive(Default)]
struct Net {
    tops: Vec<i32>,
    bottoms: Vec<i32>,
    /// A track and a free column that the net takes first, when two nets would each have to be above the other.
    detour: Option<(i32, i32)>,
    track: i32,
}

impl Channel {
    pub(super) fn new(hops: &[Hop], forks: bool) -> Self {
        let mut channel = Self {
            forks,
            nets: BTreeMap::new(),
            lines: Vec::new(),
        };
        let mut waiting = BTreeMap::<_, Net>::new();
        for &hop in hops.iter().filter(|hop| hop.top != hop.bottom) {
            let net = waiting.entry(channel.port(hop)).or_default();
            net.tops.push(hop.top);
            net.bottoms.push(hop.bottom);
        }
        // Of two lines that lead the same way, the one in front goes above, and then they do not cross.
        let mut waiting: Vec<_> = waiting.into_iter().collect();
        waiting.sort_by_key(|(_, net)| {
            if net.tops[0] < net.bottoms[0] {
                (0, -net.tops[0])
            } else {
                (1, net.tops[0])
            }
        });

        let mut taken: BTreeSet<_> = hops.iter().flat_map(|hop| [hop.top, hop.bottom]).collect();
        // A net cannot turn down into a column until the net that comes from above in it has turned off.
        let mut descending: BTreeSet<_> = waiting
            .iter()
            .flat_map(|(_, net)| net.tops.clone())
            .collect();
        while !waiting.is_empty() {
            let clear = |(_, net): &(i32, Net)| !net.bottoms.iter().any(|x| descending.contains(x));
            if let Some(next) = waiting.iter().position(clear) {
                let (port, mut net) = waiting.remove(next);
                net.track = channel.add_line(&net.tops, &net.bottoms);
                descending.retain(|x| !net.tops.contains(x));
                channel.nets.insert(port, net);
            } else if let Some((_, net)) = waiting.iter_mut().find(|(_, net)| net.detour.is_none())
            {
                let mut free = net.tops[0];
                while !taken.insert(free) {
                    free += 1;
                }
                net.detour = Some((channel.add_line(&net.tops, &[free]), free));
                descending.retain(|x| !net.tops.contains(x));
                net.tops = vec![free];
            }
        }
        channel
    }

    pub(super) fn tracks(&self) -> i32 {
        self.lines
            .iter()
            .map(|&(_, _, track)| track + 1)
            .max()
            .unwrap_or(0)
    }

    /// Each track that the hop follows, and the column where it leaves it.
    pub(super) fn turns(&self, hop: Hop) -> impl Iterator<Item = (i32, i32)> {
        let net = self
            .nets
            .get(&self.port(hop))
            .filter(|_| hop.top != hop.bottom);
        net.into_iter()
            .flat_map(move |net| net.detour.into_iter().chain([(net.track, hop.bottom)]))
    }

    fn port(&self, hop: Hop) -> i32 {
        if self.forks { hop.top } else { hop.bottom }
    }

    /// Puts a line through the columns below every line that it would touch, and gives its track.
    fn add_line(&mut self, tops: &[i32], bottoms: &[i32]) -> i32 {
        let (first, last) = tops
            .iter()
            .chain(bottoms)
            .fold((i32::MAX, i32::MIN), |(a, b), &x| (a.min(x), b.max(x)));
        let touched = self
            .lines
            .iter()
            .filter(|&&(from, to, _)| from <= last + 1 && first <= to + 1);
        let track = touched.map(|&(_, _, track)| track + 1).max().unwrap_or(0);
        self.lines.push((first, last, track));
        track
    }
}
