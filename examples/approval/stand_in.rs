//! Plays the model when there is none. It takes several orders at once, with `;` between them.

use crate::support;
use graph_runtime::model::{Request, ScriptedReply, call, say};
use graph_runtime::prelude::json;

pub fn reply(request: &Request) -> ScriptedReply {
    let (orders, results) = support::last_turn(request);
    if !results.is_empty() {
        return say(format!("The tools said: {}", results.join("; ")));
    }
    let calls = orders.split(';').filter_map(|order| {
        let (tool, rest) = order.trim().split_once(' ')?;
        let mut numbers = rest
            .split_whitespace()
            .filter_map(|word| word.parse::<f64>().ok());
        let arguments = match rest.split_once(", ") {
            Some((name, birthday)) => json!({"name": name, "birthday": birthday}),
            None => json!({"a": numbers.next()?, "b": numbers.next()?}),
        };
        request
            .tools
            .iter()
            .find(|spec| spec.name.eq_ignore_ascii_case(tool))
            .map(|spec| call(&spec.name, arguments))
    });
    calls
        .reduce(ScriptedReply::and)
        .unwrap_or(say("I am a script. Try \"add 2 and 3; multiply 4 by 5\"."))
}
