//! Names for the places inside a step that notes are filed under.
//!
//! A scope begins with the scope around it, so one prefix covers all that is inside, and sorting puts
//! tasks in merge order. Scopes hold positions, not node names, so they survive a rename.

/// The prefix of all that is inside one step. The outermost graph's notes never outlive their step, so
/// its scopes need no step number.
pub fn step(graph: &str, step: u64) -> String {
    if graph.is_empty() {
        String::new()
    } else {
        format!("{graph}/{step}.")
    }
}

pub fn task(graph: &str, number: u64, index: usize, routing: bool) -> String {
    format!(
        "{}{index:07}{}",
        step(graph, number),
        if routing { "?" } else { "" }
    )
}

/// The task of the outermost graph that a scope is inside.
pub fn outermost_task(scope: &str) -> &str {
    scope
        .split(|letter: char| !letter.is_ascii_digit())
        .next()
        .unwrap_or_default()
}

pub fn breakpoint(graph: &str, number: u64) -> String {
    step(graph, number) + "!"
}

// A name's length comes first, so that no text in it can pass for further structure.

pub fn part(task: &str, order: usize, name: &str) -> String {
    format!("{task}#{order:07}:{}:{name}", name.len())
}

/// The prefix of all of a task's parts.
pub fn parts(task: &str) -> String {
    format!("{task}#")
}

/// The name and the scope of the part, among those under `parts`, that `inner` is or lies in.
pub fn part_around<'a>(inner: &'a str, parts: &str) -> Option<(&'a str, &'a str)> {
    let (_order, rest) = inner.strip_prefix(parts)?.split_once(':')?;
    let (length, rest) = rest.split_once(':')?;
    let (name, inside) = rest.split_at_checked(length.parse().ok()?)?;
    Some((name, inner.strip_suffix(inside)?))
}

pub fn call(task: &str, name: &str, repeat: usize) -> String {
    format!("{task}@{}:{name}:{repeat};", name.len())
}

/// What the idempotency key of one of a task's effects derives from.
pub fn effect(task: &str, name: &str) -> String {
    format!("{task}${}:{name}", name.len())
}

/// The task and the name of the part that a scope is, if it is one.
pub fn as_part(scope: &str) -> Option<(&str, &str)> {
    let mut rest = scope;
    loop {
        let (before, segment) = rest.split_at(rest.find(['#', '@'])?);
        let task = &scope[..scope.len() - rest.len() + before.len()];
        let named = match segment.strip_prefix('#') {
            Some(part) => part.split_once(':')?.1,
            None => &segment[1..],
        };
        let (length, named) = named.split_once(':')?;
        let (name, after) = named.split_at_checked(length.parse().ok()?)?;
        if after.is_empty() {
            return Some((task, name));
        }
        rest = after;
    }
}

/// Whether `inner` lies in `outer`, other than in its routers, which run after it has finished.
pub fn is_in_body_of(inner: &str, outer: &str) -> bool {
    inner
        .strip_prefix(outer)
        .is_some_and(|rest| !rest.starts_with('?'))
}
