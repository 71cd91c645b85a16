//! Words a race for the user.

use super::{ConcurrentNode, Finding, RaceCheck, Text};

const MOST_KEYS_NAMED: usize = 4;
const MOST_OTHERS_NAMED: usize = 4;
const MOST_STEPS_SHOWN: usize = 12;
const AFTER_START: usize = u32::MAX as usize;

impl<const WORDS: usize> RaceCheck<WORDS> {
    pub const fn explain(&self, number: usize, finding: &Finding) -> Text {
        let mut text = Text::EMPTY;
        let Some(conflicting_number) = finding.conflicting else {
            return text;
        };
        let node = &self.nodes[number];
        let conflicting = &self.nodes[conflicting_number];
        let key = &self.keys[finding.keys.next(0)];
        let several = self.name_keys(&mut text, finding);
        let it = if several { "them" } else { "it" };

        if conflicting_number == number {
            text.push(&[
                ": node `",
                node.name,
                "` is reached by `send`, so its copies run in the same step, ",
            ]);
            text.push(&["and each may write ", it]);
            self.name_others(&mut text, number, finding);
        } else {
            text.push(&[
                ": nodes `",
                conflicting.name,
                "` and `",
                node.name,
                "` can run in the same step, ",
            ]);
            text.push(&["and both may write ", it]);
            self.name_others(&mut text, number, finding);
            self.show_trace(&mut text, node, conflicting_number);
        }

        if key.has_reducer {
            let replacer = if node.writes.overwritten.has(key.slot) {
                node
            } else {
                conflicting
            };
            text.push(&[
                "\nnote: `",
                replacer.name,
                "` may bypass the reducer with `",
                key.setter,
                "`",
            ]);
            text.push(&[
                "\nhelp: write `",
                key.name,
                "` through its reducer, or replace it in a step of its own",
            ]);
        } else {
            let which = if several {
                ["", "each", ""]
            } else {
                ["`", key.name, "`"]
            };
            text.push(&["\nhelp: give ", which[0], which[1], which[2]]);
            text.push(&[" a reducer, such as `#[reducer(append)]`, or "]);
            match conflicting_number == number {
                true => text.push(&["write it in a later node"]),
                false => text.push(&["let only one of them write it"]),
            }
        }
        if node.writes.unlisted || conflicting.writes.unlisted {
            let name = if node.writes.unlisted {
                node.name
            } else {
                conflicting.name
            };
            text.push(&[
                "\nhelp: `Update![",
                self.state,
                "]` lets `",
                name,
                "` write or replace every key; ",
            ]);
            text.push(&[
                "list only those it needs, as in `Update![",
                self.state,
                ": ",
                key.name,
                "]`",
            ]);
        }
        text
    }

    /// Whether there are several.
    const fn name_keys(&self, text: &mut Text, finding: &Finding) -> bool {
        let mut key = finding.keys.next(0);
        let several = finding.keys.next(key + 1) < self.keys.len();
        text.push(&[if several {
            "race on keys "
        } else {
            "race on key "
        }]);
        let mut count = 0;
        while key < self.keys.len() && count < MOST_KEYS_NAMED {
            text.push(&[
                if count == 0 { "`" } else { ", `" },
                self.keys[key].name,
                "`",
            ]);
            key = finding.keys.next(key + 1);
            count += 1;
        }
        if key < self.keys.len() {
            text.push(&[" and more"]);
        }
        several
    }

    /// The further writers that can meet either node. They get no error of their own.
    const fn name_others(&self, text: &mut Text, number: usize, finding: &Finding) {
        let Some(conflicting) = finding.conflicting else {
            return;
        };
        let key = finding.keys.next(0);
        let mut other = 0;
        let mut count = 0;
        while other < self.nodes.len() && count <= MOST_OTHERS_NAMED {
            let is_other = other != number && other != conflicting;
            if is_other && (self.race(other, number, key) || self.race(other, conflicting, key)) {
                match count {
                    0 => text.push(&["; so may `", self.nodes[other].name, "`"]),
                    MOST_OTHERS_NAMED => text.push(&[" and more"]),
                    _ => text.push(&[", `", self.nodes[other].name, "`"]),
                }
                count += 1;
            }
            other += 1;
        }
    }

    const fn race(&self, one: usize, other: usize, key: usize) -> bool {
        let (earlier, later) = if one < other {
            (one, other)
        } else {
            (other, one)
        };
        let first = self.nodes[earlier].writes;
        let second = self.nodes[later].writes;
        self.nodes[later].partners[earlier / 128] >> (earlier % 128) & 1 == 1
            && first.touched.has(key)
            && second.touched.has(key)
            && (first.overwritten.has(key) || second.overwritten.has(key))
    }

    const fn show_trace(&self, text: &mut Text, node: &ConcurrentNode<WORDS>, conflicting: usize) {
        let mut at = 0;
        while at < node.trace_ends.len() && number_at(node.trace_ends, at) != conflicting {
            at += 8;
        }
        if at < node.trace_ends.len() {
            text.push(&["\nsteps: START"]);
            self.show_steps(text, number_at(node.trace_ends, at + 4), MOST_STEPS_SHOWN);
        } else {
            text.push(&[
                "\nnote: this graph has too many possible steps to list, so a wider check was used; ",
            ]);
            text.push(&["it misses no race, but may report two nodes that never meet"]);
        }
    }

    const fn show_steps(&self, text: &mut Text, last: usize, most: usize) {
        if last == AFTER_START {
            return;
        }
        if most == 0 {
            return text.push(&[" -> ..."]);
        }
        self.show_steps(text, number_at(self.trace, last), most - 1);
        text.push(&[" -> "]);
        text.push_bytes(
            self.trace
                .split_at(last + 8)
                .1
                .split_at(number_at(self.trace, last + 4))
                .0,
        );
    }
}

const fn number_at(bytes: &[u8], at: usize) -> usize {
    u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]]) as usize
}
